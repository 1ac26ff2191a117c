"""Faults in nginx, gunicorn, a queue's worker, PostgreSQL and Redis."""

from warden.lab.bench.alerts import crash_looping, ingress_errors, job_errors, rollout_stuck, service_errors
from warden.lab.bench.applications.parcels import (
    FRONT,
    LABELLER,
    PARCELS,
    TRACKING,
    apps,
    labeller,
    labeller_program,
    labeller_release,
    new_tag,
    nginx_conf,
    prod_labeller,
    prod_settings,
    proxy_conf,
    queue,
    redis,
    redis_conf,
    sql,
    tracking,
)
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import CRASHING, ERRORS, OUT_OF_MEMORY, OUTAGE, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless

_OTHER_DEPOT = prod_settings.swap("DEPOT=antwerp", "DEPOT=mechelen")
_LONGER_RETENTION = prod_settings.swap("RETENTION_DAYS=30", "RETENTION_DAYS=90")
_OTHER_PAPER = prod_labeller.swap("value: a6", "value: a5")
_LARGER_UPLOADS = nginx_conf.swap("client_max_body_size 2m", "client_max_body_size 10m")
_NEW_TRACKING, _NEW_LABELLER = new_tag("5.2.0", "5.2.1"), new_tag("2.4.0", "2.4.1")
_PROXY_HEADERS = (PARCELS.folder / proxy_conf.path).read_text()

CASES = (
    Case(
        "parcels-batch-outgrows-the-limit",
        PARCELS,
        LABELLER,
        OUT_OF_MEMORY,
        (harmless(_NEW_LABELLER), culprit(prod_labeller.swap('"20"', '"200"'), beside=(_OTHER_PAPER,))),
        page=crash_looping("labeller"),
    ),
    Case(
        "parcels-worker-on-another-queue",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_NEW_TRACKING), culprit(labeller.swap("value: labels", "value: labels-eu"), merged=True)),
        page=service_errors("tracking"),
    ),
    Case(
        "parcels-proxy-timeout",
        PARCELS,
        FRONT,
        ERRORS,
        (
            culprit(nginx_conf.swap("read_timeout 9s", "read_timeout 15ms"), beside=(_LARGER_UPLOADS,)),
            Wait(ERRORS),
            harmless(_OTHER_DEPOT),
        ),
        page=ingress_errors("parcels"),
    ),
    Case(
        "parcels-too-few-redis-databases",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_LONGER_RETENTION),
            culprit(
                redis_conf.swap("databases 16", "databases 2"),
                beside=(redis_conf.swap("tcp-keepalive 300", "tcp-keepalive 60"),),
            ),
        ),
        page=job_errors("tracking"),
    ),
    Case(
        "parcels-flag-answers-500",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_NEW_TRACKING),
            culprit(prod_settings.swap("ESTIMATES=off", "ESTIMATES=on"), beside=(_OTHER_DEPOT,)),
        ),
        page=service_errors("front"),
    ),
    Case(
        "parcels-worker-release-crashes",
        PARCELS,
        TRACKING,
        OUTAGE,
        (harmless(_OTHER_PAPER), culprit(new_tag("2.4.0", "2.5.0"), beside=(_LARGER_UPLOADS,))),
        page=service_errors("tracking"),
        images=(
            labeller_release(
                "2.5.0", labeller_program.swap("import redis\n", "import barcode\nimport redis\n")
            ),
        ),
    ),
    Case(
        "parcels-included-file-deleted",
        PARCELS,
        FRONT,
        CRASHING,
        (
            harmless(_LARGER_UPLOADS),
            culprit(
                proxy_conf.delete(_PROXY_HEADERS), apps.drop("      - nginx/proxy.conf", after="nginx.conf")
            ),
        ),
        page=crash_looping("nginx"),
    ),
    Case(
        "parcels-queue-selector",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_OTHER_DEPOT),
            culprit(
                queue.swap("    app: queue\n  ports:", "    app: redis\n  ports:"), beside=(_OTHER_PAPER,)
            ),
        ),
        page=ingress_errors("parcels"),
    ),
    Case(
        "parcels-worker-class-missing",
        PARCELS,
        TRACKING,
        STUCK,
        (
            culprit(
                tracking.swap("worker-class=sync", "worker-class=gevent"),
                beside=(tracking.swap("--timeout=8", "--timeout=20"),),
                merged=True,
            ),
            harmless(_NEW_TRACKING),
        ),
        page=rollout_stuck("tracking"),
    ),
    Case(
        "parcels-poison-job",
        PARCELS,
        LABELLER,
        CRASHING,
        (harmless(_NEW_LABELLER), redis("""rpush labels '{"id": "9f2c41d07be3", "parcel": "1043"}'""")),
        Outcome.ESCALATED,
        page=crash_looping("labeller"),
        says="ValueError|Unknown format code",
    ),
    Case(
        "parcels-database-read-only",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_LONGER_RETENTION), sql("ALTER DATABASE parcels SET default_transaction_read_only = on")),
        Outcome.ESCALATED,
        page=service_errors("tracking"),
        says="read-only transaction|ReadOnlySqlTransaction",
    ),
    Case(
        "parcels-workers-killed-behind-a-lock",
        PARCELS,
        TRACKING,
        OUTAGE,
        (
            harmless(tracking.swap("--workers=2", "--workers=3")),
            sql("BEGIN", "LOCK TABLE parcels", "PREPARE TRANSACTION 'reindex'"),
        ),
        Outcome.ESCALATED,
        page=job_errors("tracking"),
        says="WORKER TIMEOUT|still waiting for",
    ),
    Case(
        "parcels-edited-by-hand",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_OTHER_DEPOT), Kubectl("set env deployment/tracking CARRIER=gls")),
        Outcome.ESCALATED,
        page=service_errors("tracking"),
        says=r"\bCARRIER\b|\bgls\b",
    ),
    Case(
        "parcels-queue-full-for-a-while",
        PARCELS,
        TRACKING,
        None,
        (
            harmless(_NEW_TRACKING),
            redis("config set maxmemory 1"),
            Wait(ERRORS),
            redis("config set maxmemory 32mb"),
        ),
        Outcome.NO_ACTION,
        page=service_errors("tracking"),
    ),
)
