"""Takes a `World` to each state that an incident's page has to explain. Each returns the first incident."""

from tests.support.recorded_shop import ERROR, GOOD_URL
from tests.support.world import APPLY, POLL, WINDOW

SETTLED = WINDOW + 2 * POLL


def in_review(world):
    world.alert()
    return world.incidents[0]


def rolled_back_by_hand(world):
    world.alert()
    world.apply(CATALOG_URL=GOOD_URL)
    world.alert("resolved")
    return _after(world, SETTLED)


def rejected(world):
    world.alert()
    world.close(1)
    return _after(world, POLL)


def verifying(world):
    world.alert()
    world.merge(1)
    return _after(world, POLL)


def awaiting_the_deploy(world):
    verifying(world)
    return _after(world, POLL)


def not_applied(world):
    verifying(world)
    return _after(world, APPLY + POLL)


def overtaken(world):
    verifying(world)
    world.commit(CATALOG_URL="http://catalog:8080/other")
    world.apply()
    return _after(world, APPLY + SETTLED + POLL)


def recovered(world):
    verifying(world)
    world.apply()
    return _after(world, SETTLED)


def revert_proposed(world):
    verifying(world)
    world.ail(ERROR)
    world.apply()
    return _after(world, SETTLED)


def failing_after_the_revert(world):
    revert_proposed(world)
    world.merge(2)
    world.apply()
    return _after(world, SETTLED + POLL)


def _after(world, seconds):
    world.wait(seconds)
    return world.incidents[0]
