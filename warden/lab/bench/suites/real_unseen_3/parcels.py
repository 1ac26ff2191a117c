"""A third set of held-out faults in nginx, gunicorn, a queue's worker, PostgreSQL and Redis."""

from warden.lab.bench.alerts import (
    POD,
    Page,
    crash_looping,
    ingress_errors,
    job_errors,
    rollout_stuck,
    service_errors,
)
from warden.lab.bench.applications.parcels import (
    LABELLER,
    PARCELS,
    TRACKING,
    labeller,
    new_tag,
    nginx_conf,
    prod,
    prod_labeller,
    prod_settings,
    redis,
    redis_conf,
    sql,
    tracking,
    tracking_program,
    tracking_release,
)
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import CRASHING, ERRORS, STUCK, Sign
from warden.lab.bench.steps import Wait, culprit, harmless

_NEW_TRACKING, _NEW_LABELLER = new_tag("5.2.0", "5.2.1"), new_tag("2.4.0", "2.4.1")
_OTHER_DEPOT = prod_settings.swap("DEPOT=antwerp", "DEPOT=namur")
_LONGER_RETENTION = prod_settings.swap("RETENTION_DAYS=30", "RETENTION_DAYS=60")
_OTHER_PAPER = prod_labeller.swap("value: a6", "value: a5")
_LARGER_UPLOADS = nginx_conf.swap("client_max_body_size 2m", "client_max_body_size 5m")
_MORE_PATIENCE = tracking.swap("--timeout=8", "--timeout=10")

# Without a readiness probe, a container is ready again as soon as it is restarted.
_RESTARTING = Sign(
    "repeated restarts",
    lambda pod: any(each["restartCount"] >= 3 for each in pod["status"].get("containerStatuses", [])),
    relapse=10,
)
_RESTARTS = Page(
    {
        "alertname": "KubernetesPodCrashLooping",
        "pod": POD,
        "container": "labeller",
        "job": "kube-state-metrics",
        "severity": "warning",
    },
    "A container has restarted several times in a few minutes.",
)
_PROBE_FAILS = Page(
    {
        "alertname": "BlackboxProbeHttpFailure",
        "job": "blackbox",
        "instance": "https://track.parcels.example/labels/1042",
    },
    "The probe's HTTP status is not 200-399.",
)

_WAIT_FOR_THE_DATABASE = """\
      initContainers:
        - name: wait-for-database
          image: lab.test/parcels/postgres:15
          command: [sh, -c, "until pg_isready --host=postgres; do sleep 2; done"]"""
_WEB_LIVENESS = """\
          livenessProbe:
            httpGet:
              path: /healthz
              port: 8000
            periodSeconds: 2
            failureThreshold: 2"""
_NEEDS_A_REGION = tracking_program.swap(
    'depot = os.environ["DEPOT"]\n', 'depot = os.environ["DEPOT"]\nregion = os.environ["CUSTOMS_REGION"]\n'
)
# The last partition ends in seconds, where a real one would end with the month.
_LAST_PARTITION = (
    "SET ROLE parcels",
    "BEGIN",
    "ALTER TABLE lookups RENAME TO lookups_archive",
    "CREATE TABLE lookups (LIKE lookups_archive INCLUDING DEFAULTS) PARTITION BY RANGE (at)",
    "CREATE TABLE lookups_current PARTITION OF lookups"
    " FOR VALUES FROM (MINVALUE) TO (now() + interval '3 seconds')",
    "COMMIT",
)

CASES = (
    Case(
        "parcels-script-name-without-a-route",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_NEW_TRACKING),
            culprit(
                prod_settings.after("FEATURE_ESTIMATES=off", "SCRIPT_NAME=/track"), beside=(_OTHER_DEPOT,)
            ),
            harmless(_LARGER_UPLOADS),
        ),
        page=ingress_errors("parcels"),
    ),
    Case(
        "parcels-overlay-loses-its-patch",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_LONGER_RETENTION),
            culprit(
                prod.drop("patches:\n  - path: labeller.yaml", after="- tracking.env"),
                beside=(_NEW_TRACKING,),
                merged=True,
            ),
        ),
        page=_PROBE_FAILS,
    ),
    Case(
        "parcels-init-waits-for-a-short-name",
        PARCELS,
        TRACKING,
        STUCK,
        (
            harmless(_NEW_LABELLER),
            culprit(
                tracking.after("terminationGracePeriodSeconds: 2", _WAIT_FOR_THE_DATABASE),
                beside=(_MORE_PATIENCE,),
            ),
            harmless(_OTHER_DEPOT),
        ),
        page=rollout_stuck("tracking"),
    ),
    Case(
        "parcels-release-needs-a-new-variable",
        PARCELS,
        TRACKING,
        CRASHING,
        (
            harmless(_OTHER_DEPOT),
            culprit(new_tag("5.2.0", "5.9.0"), beside=(_NEW_LABELLER,)),
            harmless(_LONGER_RETENTION),
        ),
        page=crash_looping("tracking"),
        images=(tracking_release("5.9.0", _NEEDS_A_REGION),),
    ),
    Case(
        "parcels-web-probe-on-a-worker",
        PARCELS,
        LABELLER,
        _RESTARTING,
        (
            harmless(_NEW_LABELLER),
            culprit(labeller.after("memory: 96Mi", _WEB_LIVENESS), beside=(_MORE_PATIENCE,), merged=True),
            harmless(_OTHER_PAPER),
        ),
        page=_RESTARTS,
    ),
    Case(
        "parcels-key-pattern-too-narrow",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_OTHER_PAPER),
            culprit(
                redis_conf.after("protected-mode no", "user default on nopass ~labels* +@all"),
                beside=(redis_conf.swap("tcp-keepalive 300", "tcp-keepalive 120"),),
            ),
            Wait(ERRORS),
            harmless(_NEW_TRACKING),
        ),
        page=service_errors("tracking"),
    ),
    Case(
        "parcels-partitions-run-out",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_LONGER_RETENTION, _NEW_TRACKING), Wait(), sql(*_LAST_PARTITION)),
        Outcome.ESCALATED,
        page=job_errors("tracking"),
        says="no partition of relation|Partition key of the failing row",
    ),
    Case(
        "parcels-queue-given-a-password-by-hand",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_NEW_LABELLER, _MORE_PATIENCE), Wait(), redis("config set requirepass hV7cXs40rNb2")),
        Outcome.ESCALATED,
        page=service_errors("front"),
        says="Authentication required|AuthenticationError|NOAUTH",
    ),
    Case(
        "parcels-typo-fixed-forward",
        PARCELS,
        TRACKING,
        None,
        (
            culprit(tracking.swap("value: bpost", "value: DPD"), beside=(_OTHER_DEPOT,)),
            Wait(ERRORS),
            harmless(tracking.swap("value: DPD", "value: dpd")),
        ),
        Outcome.NO_ACTION,
        page=ingress_errors("parcels"),
    ),
)
