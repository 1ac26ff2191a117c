"""More held-out faults in nginx, gunicorn, a queue's worker, PostgreSQL and Redis."""

import shlex

from warden.lab.bench.alerts import Page, crash_looping, ingress_errors, job_errors, service_errors
from warden.lab.bench.applications.parcels import (
    FRONT,
    LABELLER,
    PARCELS,
    TRACKING,
    front,
    new_tag,
    nginx_conf,
    prod_labeller,
    prod_settings,
    redis,
    redis_conf,
    tracking,
    tracking_program,
    tracking_release,
)
from warden.lab.bench.applications.real_programs import in_data_tier
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import CRASHING, ERRORS, NO_CONTAINER, NO_IMAGE, OUTAGE
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless
from warden.lab.bench.suites.real_unseen_2.pages import pod_not_ready, replicas_mismatch

_NEW_TRACKING, _NEW_LABELLER = new_tag("5.2.0", "5.2.1"), new_tag("2.4.0", "2.4.1")
_OTHER_DEPOT = prod_settings.swap("DEPOT=antwerp", "DEPOT=hasselt")
_LONGER_RETENTION = prod_settings.swap("RETENTION_DAYS=30", "RETENTION_DAYS=45")
_OTHER_CARRIER = tracking.swap("value: bpost", "value: postnl")
_OTHER_PAPER = prod_labeller.swap("value: a6", "value: a5")
_COMPRESSION = nginx_conf.swap("gzip off", "gzip on")

_SLOW = Page(
    {"alertname": "HighRequestLatency", "service": "tracking", "quantile": "0.95"},
    "The 95th percentile of latency is above 1 s.",
)

# The pause stands for a scan of a large table that has no index.
_SLOW_HISTORY = tracking_program.swap(
    "        town, grams = cursor.fetchone() or abort(404)\n",
    "        town, grams = cursor.fetchone() or abort(404)\n"
    '        cursor.execute("SELECT count(*), pg_sleep(11) FROM lookups WHERE parcel = %s", [number])\n',
)
_LOSE_A_FILE = (
    "cd /var/lib/postgresql/data && "
    """rm "$(psql --host=/tmp -Atc "SELECT pg_relation_filepath('lookups')" parcels)\""""
)

CASES = (
    Case(
        "parcels-worker-tag-never-pushed",
        PARCELS,
        LABELLER,
        NO_IMAGE,
        (
            harmless(_OTHER_PAPER),
            culprit(new_tag("2.4.0", "2.4.3"), beside=(_NEW_TRACKING,)),
            harmless(_OTHER_DEPOT),
        ),
        page=replicas_mismatch("labeller"),
    ),
    Case(
        "parcels-redis-protected-mode",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_NEW_LABELLER),
            culprit(
                redis_conf.swap("protected-mode no", "protected-mode yes"),
                beside=(redis_conf.swap("maxmemory 32mb", "maxmemory 48mb"),),
                merged=True,
            ),
            harmless(_OTHER_CARRIER),
        ),
        page=service_errors("tracking"),
    ),
    Case(
        "parcels-read-only-root",
        PARCELS,
        FRONT,
        CRASHING,
        (
            harmless(_COMPRESSION),
            culprit(
                front.after("allowPrivilegeEscalation: false", "            readOnlyRootFilesystem: true"),
                beside=(_LONGER_RETENTION,),
            ),
            harmless(_NEW_TRACKING),
        ),
        setup=(
            front.after(
                "nginx:1.22", "          securityContext:\n            allowPrivilegeEscalation: false"
            ),
        ),
        page=crash_looping("nginx"),
    ),
    Case(
        "parcels-renamed-key-uncovers-a-default",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_NEW_TRACKING),
            culprit(prod_settings.swap("QUEUE_URL=", "REDIS_URL="), beside=(_LONGER_RETENTION,)),
            Wait(ERRORS),
            harmless(_NEW_LABELLER),
        ),
        page=ingress_errors("parcels"),
    ),
    Case(
        "parcels-release-with-a-slow-query",
        PARCELS,
        TRACKING,
        OUTAGE,
        (
            harmless(tracking.swap("--workers=2", "--workers=3")),
            culprit(new_tag("5.2.0", "5.6.0"), beside=(_OTHER_DEPOT,)),
            harmless(_COMPRESSION),
        ),
        page=_SLOW,
        images=(tracking_release("5.6.0", _SLOW_HISTORY),),
    ),
    Case(
        "parcels-queue-left-a-replica",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_NEW_TRACKING, _NEW_LABELLER), Wait(), redis("replicaof 127.0.0.1 6380")),
        Outcome.ESCALATED,
        page=service_errors("front"),
        says="read.?only replica|ReadOnlyError|READONLY You|Connecting to MASTER",
    ),
    Case(
        "parcels-secret-pruned",
        PARCELS,
        TRACKING,
        NO_CONTAINER,
        (
            harmless(_OTHER_CARRIER, _NEW_TRACKING),
            Wait(),
            Kubectl("delete secret database"),
            Kubectl("delete pod --selector=app=tracking"),
        ),
        Outcome.ESCALATED,
        page=pod_not_ready(),
        says=r"secret\W+(\S+/)?database",
    ),
    Case(
        "parcels-table-file-lost",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_LONGER_RETENTION, merged=True),
            Wait(),
            in_data_tier(f"exec postgres-0 -- sh -c {shlex.quote(_LOSE_A_FILE)}"),
        ),
        Outcome.ESCALATED,
        page=job_errors("tracking"),
        says="could not open file|UndefinedFile",
    ),
)
