"""The path from the alert to the fault, and the evidence that is kept on each change."""

from tests.support.cases import APP, Story, deployment, ended, obj, running, service, variable
from warden.diagnosis.what_changed import LONGEST_EVIDENCE

REFUSED = "GET http://db: connection refused"


def path(diagnosis):
    return [(hop.relation, f"{hop.ref.kind}/{hop.ref.name}", hop.health) for hop in diagnosis.path]


def calling_db(*others):
    return Story(deployment(env={"DB": "http://db"}), deployment("db"), service("db"), *others)


def test_it_leads_through_each_service_to_the_deepest_failure():
    route = obj(
        "Ingress", "shop", spec={"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    )
    story = calling_db(service("web"), route)
    story.pod(ended(), "FATAL the disk is corrupt", workload="db")
    story.pod(ended(), REFUSED)

    assert path(story.diagnose("Ingress/shop", alert="HighErrorRate")) == [
        (None, "Ingress/shop", "unknown"),
        ("routes_to", "Service/web", "failing"),
        ("selects", "Deployment/web", "failing"),
        ("calls", "Service/db", "failing"),
        ("selects", "Deployment/db", "failing"),
    ]


def test_a_service_that_selects_nothing_is_the_fault_and_its_pods_are_not():
    story = calling_db()
    story.pod(running(), workload="db", minutes=60)
    story.commit("Service/db", {"spec.selector.app": "database"})
    story.pod(ended(), REFUSED)

    from_caller, from_pods = story.diagnose(), story.diagnose("db")

    assert path(from_caller) == [(None, "Deployment/web", "failing"), ("calls", "Service/db", "failing")]
    assert path(from_pods) == [(None, "Deployment/db", "well"), ("reached_through", "Service/db", "failing")]
    assert "app=database" in from_caller.path[-1].detail


def test_where_nothing_fails_the_subject_is_well_only_on_evidence():
    story = Story(deployment())
    story.pod(running(), minutes=60)

    assert path(story.diagnose()) == [(None, "Deployment/web", "well")]
    assert path(story.diagnose(alert="HighLatency")) == [(None, "Deployment/web", "unknown")]


def test_each_change_keeps_what_speaks_for_it_or_against_it_within_bounds():
    story = Story(deployment(env={"MODE": "fast"}))
    release = story.commit("web", {f"{APP}.image": "web:2"}, days_ago=0.1)
    story.pod(running(), minutes=60)
    culprit = story.commit("web", variable("MODE", "fsat"))
    story.pod(ended(), "FATAL invalid MODE: 'fsat' " + "and so on " * 50)

    evidence = {each.commit: each.evidence for each in story.diagnose().what_changed}

    assert [each.sort for each in evidence[release.sha]] == ["against"]
    assert [each.sort for each in evidence[culprit.sha]][:2] == ["contrast", "hint"]
    quote = evidence[culprit.sha][1].citation.quote
    assert quote.startswith("FATAL invalid MODE") and len(quote) <= LONGEST_EVIDENCE
