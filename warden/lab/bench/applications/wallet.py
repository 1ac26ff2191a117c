"""Two JVM services that log stack traces, and Redis, in plain YAML."""

from dataclasses import replace

from warden.lab.bench.applications import FILES
from warden.lab.bench.applications.real_programs import redis_cli, redis_image, shared_password, sources
from warden.lab.bench.case import Stack
from warden.lab.bench.edits import File
from warden.lab.bench.steps import Kubectl
from warden.lab.images import Image
from warden.lab.template import Edit

BALANCES, RATES, LEDGER = "Deployment/balances", "Deployment/rates", "Deployment/ledger"

balances = File("manifests/balances.yaml")
properties = File("manifests/balances-config.yaml")  # read only at a start, and a change restarts nothing
rates = File("manifests/rates.yaml")
ledger = File("manifests/ledger.yaml")
ingress = File("manifests/ingress.yaml")
balances_program, rates_program = File("Balances.java"), File("Rates.java")  # in the images

_JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", "/app")
_BALANCES = Image(
    "lab.test/wallet/balances:7.1.0",
    (*_JAVA, "Balances"),
    sources("wallet", "Web.java", "Balances.java", "Rates.java"),
    user="app",
)
_RATES = replace(_BALANCES, name="lab.test/wallet/rates:7.1.0", command=(*_JAVA, "Rates"))


def _version(version: str) -> Edit:
    return File("Web.java").swap('"7.1.0"', f'"{version}"')


def balances_release(version: str, *edits: Edit) -> Image:
    return _BALANCES.release(version, _version(version), *edits)


def rates_release(version: str, *edits: Edit) -> Image:
    return _RATES.release(version, _version(version), *edits)


def new_tag(manifest: File, old: str, new: str) -> Edit:
    """Of either service, 7.1.0 and 7.1.1 are good."""
    return manifest.swap(f":{old}\n", f":{new}\n")


def redis(command: str) -> Kubectl:
    return redis_cli("ledger", command)


WALLET = Stack(
    name="wallet",
    folder=FILES / "wallet",
    renderer="plain",
    path="manifests",
    chores=(
        File("README.md").swap("the day's rate", "the latest rate"),
        File("docs/on-call.md").swap("20:00", "22:00"),
        balances.swap("tier: gold", "tier: platinum"),
        balances.swap("value: monday", "value: friday"),
        properties.swap("footer=Thank you", "footer=Thank you for banking with us"),
        rates.swap("tier: silver", "tier: bronze"),
        rates.swap("memory: 64Mi", "memory: 72Mi"),
        ingress.swap("proxy-body-size: 1m", "proxy-body-size: 4m"),
    ),
    placebos={BALANCES: balances.swap("CHG-100", "CHG-101"), RATES: rates.swap("CHG-200", "CHG-201")},
    needs=shared_password("ledger"),
    images=(_BALANCES, balances_release("7.1.1"), _RATES, rates_release("7.1.1"), redis_image("wallet")),
    pages=("/top-up", "/balance"),
    stray_pages=("/wp-login.php",),
)
