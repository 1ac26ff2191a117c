"""nginx, Flask under gunicorn, a queue's worker that logs logfmt, PostgreSQL and Redis, in kustomize."""

from warden.lab.bench.applications import FILES
from warden.lab.bench.applications.real_programs import (
    postgres_image,
    psql,
    redis_cli,
    redis_image,
    shared_password,
    sources,
)
from warden.lab.bench.case import Stack
from warden.lab.bench.edits import File
from warden.lab.bench.steps import Kubectl
from warden.lab.images import Image
from warden.lab.template import Edit

FRONT, TRACKING, LABELLER = "Deployment/front", "Deployment/tracking", "Deployment/labeller"

apps = File("apps/kustomization.yaml")
front = File("apps/front.yaml")
tracking = File("apps/tracking.yaml")
labeller = File("apps/labeller.yaml")
nginx_conf = File("apps/nginx/nginx.conf")
proxy_conf = File("apps/nginx/proxy.conf")
queue = File("data/queue.yaml")
redis_conf = File("data/redis.conf")
prod = File("envs/prod/apps/kustomization.yaml")
prod_settings = File("envs/prod/apps/tracking.env")
prod_labeller = File("envs/prod/apps/labeller.yaml")
tracking_program, labeller_program = File("tracking.py"), File("labeller.py")  # in the images

_TRACKING = Image(
    "lab.test/parcels/tracking:5.2.0",
    ("gunicorn", "--preload", "tracking:app"),
    sources("parcels", "tracking.py"),
    user="app",
)
_LABELLER = Image(
    "lab.test/parcels/labeller:2.4.0",
    ("python3", "labeller.py"),
    sources("parcels", "labeller.py"),
    user="app",
)


def tracking_release(version: str, *edits: Edit) -> Image:
    return _TRACKING.release(version, tracking_program.swap('"5.2.0"', f'"{version}"'), *edits)


def labeller_release(version: str, *edits: Edit) -> Image:
    return _LABELLER.release(version, labeller_program.swap('"2.4.0"', f'"{version}"'), *edits)


def new_tag(old: str, new: str) -> Edit:
    """Of tracking, 5.2.0 and 5.2.1 are good. Of the labeller, 2.4.0 and 2.4.1 are."""
    return prod.swap(f"newTag: {old}", f"newTag: {new}")


def sql(*statements: str) -> Kubectl:
    return psql("parcels", *statements)


def redis(command: str) -> Kubectl:
    return redis_cli("queue", f"-n 3 {command}")


PARCELS = Stack(
    name="parcels",
    folder=FILES / "parcels",
    renderer="kustomize",
    path="envs/prod",
    chores=(
        File("README.md").swap("Tracks parcels", "Follows parcels"),
        File("envs/staging/kustomization.yaml").swap("newTag: 5.2.1", "newTag: 5.3.0"),
        File("envs/prod/data/kustomization.yaml").swap("backup: nightly", "backup: hourly"),
        apps.swap("RETENTION_DAYS=7", "RETENTION_DAYS=3"),
        prod.swap("cost-centre: logistics", "cost-centre: last-mile"),
        prod_settings.swap("0800-1200", "0800-1250"),
        nginx_conf.swap("keepalive_timeout 20s", "keepalive_timeout 40s"),
        labeller.swap("memory: 48Mi", "memory: 56Mi"),
    ),
    placebos={
        FRONT: front.swap("CHG-100", "CHG-101"),
        TRACKING: tracking.swap("CHG-200", "CHG-201"),
        LABELLER: labeller.swap("CHG-300", "CHG-301"),
    },
    needs=shared_password("database"),
    images=(
        Image(
            "lab.test/parcels/nginx:1.22",
            ("nginx", "-c", "/etc/front/nginx.conf", "-g", "daemon off; user app;"),
        ),
        _TRACKING,
        tracking_release("5.2.1"),
        _LABELLER,
        labeller_release("2.4.1"),
        postgres_image("parcels"),
        redis_image("parcels"),
    ),
    pages=("/parcels/1042", "/labels/1042"),
    stray_pages=("/parcels/999",),
)
