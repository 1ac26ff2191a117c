"""HAProxy, a Node.js service that logs JSON, and PostgreSQL, in one Helm chart."""

from warden.lab.bench.applications import FILES
from warden.lab.bench.applications.real_programs import postgres_image, psql, shared_password, sources
from warden.lab.bench.case import Stack
from warden.lab.bench.edits import File
from warden.lab.bench.steps import Kubectl
from warden.lab.images import Image
from warden.lab.template import Edit

GATEWAY, LOANS = "Deployment/gateway", "Deployment/loans"

defaults = File("charts/library/values.yaml")
gateway_template = File("charts/library/templates/gateway.yaml")
loans_template = File("charts/library/templates/loans.yaml")
prod = File("envs/prod.yaml")
staging = File("envs/staging.yaml")
server = File("server.js")  # in the image

_LOANS = Image(
    "lab.test/library/loans:3.8.0",
    ("env", "NODE_PATH=/usr/share/nodejs", "node", "server.js"),
    sources("library", "server.js"),
    user="app",
)


def loans_release(version: str, *edits: Edit) -> Image:
    return _LOANS.release(version, server.swap('"3.8.0"', f'"{version}"'), *edits)


def loans_tag(old: str, new: str) -> Edit:
    """3.8.0, 3.8.1 and 3.8.2 are good."""
    return prod.swap(f"tag: {old}", f"tag: {new}")


def sql(*statements: str) -> Kubectl:
    return psql("library", *statements)


LIBRARY = Stack(
    name="library",
    folder=FILES / "library",
    renderer="helm",
    path="charts/library",
    values=(prod.path,),
    chores=(
        File("README.md").swap("the town's books", "the county's books"),
        File("charts/library/Chart.yaml").swap("version: 2.6.0", "version: 2.6.1"),
        defaults.swap("team: lending", "team: circulation"),
        defaults.swap("desk@library.example", "help@library.example"),
        defaults.swap("clientTimeout: 30s", "clientTimeout: 45s"),
        prod.swap('PAGE_SIZE: "25"', 'PAGE_SIZE: "30"'),
        staging.swap("tag: 3.8.1", "tag: 3.8.2"),
        staging.swap("test-branch", "training"),
    ),
    placebos={GATEWAY: prod.swap("CHG-100", "CHG-101"), LOANS: prod.swap("CHG-200", "CHG-201")},
    needs=shared_password("database"),
    images=(
        Image("lab.test/library/haproxy:2.6", ("haproxy", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg")),
        _LOANS,
        loans_release("3.8.1"),
        loans_release("3.8.2"),
        postgres_image("library"),
    ),
    pages=("/books", "/loans/new"),
    stray_pages=("/favicon.ico",),
)
