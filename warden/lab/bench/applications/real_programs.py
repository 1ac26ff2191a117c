"""What the stacks share: their programs' sources, the data tier's images, and an administrator's commands."""

import shlex
from pathlib import Path

from warden.lab.bench.edits import DATA_NAMESPACE, NAMESPACE
from warden.lab.bench.steps import Kubectl
from warden.lab.images import Image

_SOURCES = Path(__file__).with_name("program-sources")
_PASSWORD = "mK4vRw82pLx7"


def sources(folder: str, *names: str) -> dict[str, str]:
    return {name: (_SOURCES / folder / name).read_text() for name in names}


def postgres_image(stack: str) -> Image:
    files = {**sources("postgres", "start.sh"), **sources(stack, "schema.sql")}
    return Image(f"lab.test/{stack}/postgres:15", ("sh", "/app/start.sh"), files, user="postgres")


def redis_image(stack: str) -> Image:
    return Image(f"lab.test/{stack}/redis:7.0", ("redis-server",))


def shared_password(secret: str) -> tuple[Kubectl, ...]:
    """The same Secret in both namespaces, made outside git."""
    create = f"create secret generic {secret} --from-literal=password={_PASSWORD}"
    return tuple(Kubectl(f"--namespace={namespace} {create}") for namespace in (NAMESPACE, DATA_NAMESPACE))


def in_data_tier(command: str) -> Kubectl:
    return Kubectl(f"--namespace={DATA_NAMESPACE} {command}")


def psql(database: str, *statements: str) -> Kubectl:
    commands = shlex.join(f"--command={statement}" for statement in statements)
    return in_data_tier(f"exec postgres-0 -- psql --host=/tmp --set=ON_ERROR_STOP=1 {commands} {database}")


def redis_cli(deployment: str, command: str) -> Kubectl:
    """A password, if there is one, is in the container's REDISCLI_AUTH."""
    return in_data_tier(f"exec deployment/{deployment} -- redis-cli -e {command}")
