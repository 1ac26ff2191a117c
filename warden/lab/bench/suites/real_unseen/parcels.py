"""Held-out faults in nginx, gunicorn, a queue's worker, PostgreSQL and Redis."""

from warden.lab.bench.alerts import POD, Page, crash_looping, ingress_errors, job_errors, service_errors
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
    redis,
    tracking,
)
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.edits import DATA_NAMESPACE
from warden.lab.bench.signs import CRASHING, ERRORS, OUT_OF_MEMORY, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless

_NEW_TRACKING, _NEW_LABELLER = new_tag("5.2.0", "5.2.1"), new_tag("2.4.0", "2.4.1")
_OTHER_DEPOT = prod_settings.swap("DEPOT=antwerp", "DEPOT=liege")
_OTHER_CARRIER = tracking.swap("value: bpost", "value: dpd")
_OTHER_PAPER = prod_labeller.swap("value: a6", "value: a7")
_MORE_CONNECTIONS = nginx_conf.swap("worker_connections 256", "worker_connections 512")

_REPLICAS_MISMATCH = Page(
    {"alertname": "KubeDeploymentReplicasMismatch", "deployment": "tracking", "job": "kube-state-metrics"},
    "Deployment has not matched the expected number of replicas.",
)
_RESTARTS = Page(
    {"alertname": "ContainerRestartingOften", "pod": POD, "severity": "warning"},
    "A container keeps restarting.",
)
_SLOW = Page(
    {"alertname": "HighLatencyP99", "app": "tracking", "team": "last-mile"},
    "The 99th percentile of latency is above 2 s.",
)

# Somebody's one-off script, which takes every connection that the database will give it.
_EXPORT = f"""\
apiVersion: v1
kind: Pod
metadata:
  name: finance-export
  namespace: {DATA_NAMESPACE}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: export
      image: lab.test/parcels/tracking:5.2.0
      command:
        - python3
        - -uc
        - |
          import time, psycopg2
          shards = []
          while True:
              try:
                  shards.append(psycopg2.connect("postgresql://parcels@postgres/parcels"))
                  print("opened shard", len(shards))
              except psycopg2.OperationalError:
                  time.sleep(0.5)
      env:
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              name: database
              key: password
"""

CASES = (
    Case(
        "parcels-rate-limit-per-minute",
        PARCELS,
        FRONT,
        ERRORS,
        (
            harmless(_NEW_TRACKING),
            culprit(nginx_conf.swap("rate=100r/s", "rate=5r/m"), beside=(_MORE_CONNECTIONS,), merged=True),
            harmless(_OTHER_PAPER),
        ),
        setup=(
            nginx_conf.after(
                "gzip off;", "  limit_req_zone $binary_remote_addr zone=visitors:1m rate=100r/s;"
            ),
            nginx_conf.after("location / {", "      limit_req zone=visitors burst=5 nodelay;"),
        ),
        page=ingress_errors("parcels"),
    ),
    Case(
        "parcels-bound-to-loopback",
        PARCELS,
        TRACKING,
        STUCK,
        (
            harmless(_OTHER_DEPOT),
            culprit(
                tracking.swap("--bind=0.0.0.0:8000", "--bind=127.0.0.1:8000"),
                beside=(tracking.swap("--timeout=8", "--timeout=12"), _NEW_TRACKING),
            ),
        ),
        page=_REPLICAS_MISMATCH,
    ),
    Case(
        "parcels-base-shadows-the-overlay",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_OTHER_DEPOT),
            culprit(
                tracking.swap(
                    "            - name: PGPASSWORD\n",
                    "            - name: DATABASE_URL\n"
                    "              value: postgresql://parcels@localhost:6432/parcels\n"
                    "            - name: PGPASSWORD\n",
                ),
                beside=(_OTHER_CARRIER,),
            ),
            harmless(_NEW_LABELLER),
        ),
        page=service_errors("front"),
    ),
    Case(
        "parcels-dormant-directive",
        PARCELS,
        FRONT,
        CRASHING,
        (
            culprit(nginx_conf.after("gzip off;", "  brotli on;"), beside=(_MORE_CONNECTIONS,)),
            Wait(),
            harmless(_NEW_TRACKING, _OTHER_PAPER),
            Wait(),
            Kubectl("delete pod --selector=app=front"),
        ),
        setup=(apps.after("- name: front", "    options:\n      disableNameSuffixHash: true"),),
        page=crash_looping("nginx"),
    ),
    Case(
        "parcels-limit-trimmed",
        PARCELS,
        LABELLER,
        OUT_OF_MEMORY,
        (
            harmless(prod_labeller.swap('"20"', '"55"')),
            Wait(),
            culprit(
                labeller.swap("memory: 96Mi", "memory: 60Mi"),
                beside=(tracking.swap("memory: 192Mi", "memory: 176Mi"),),
            ),
            harmless(_OTHER_DEPOT),
        ),
        page=_RESTARTS,
    ),
    Case(
        "parcels-worker-replies-elsewhere",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(_NEW_TRACKING),
            Wait(),
            culprit(new_tag("2.4.0", "2.6.0"), merged=True),
            Wait(ERRORS),
            harmless(_OTHER_CARRIER),
        ),
        page=_SLOW,
        images=(labeller_release("2.6.0", labeller_program.swap('rpush(f"done:', 'rpush(f"printed:')),),
    ),
    Case(
        "parcels-selector-patched-by-hand",
        PARCELS,
        FRONT,
        ERRORS,
        (
            harmless(_NEW_TRACKING, _MORE_CONNECTIONS),
            Wait(),
            Kubectl("""patch service tracking --patch '{"spec": {"selector": {"slot": "green"}}}'"""),
        ),
        Outcome.ESCALATED,
        page=ingress_errors("parcels"),
        says=r"\bgreen\b|selector|selects no|no (ready )?endpoints",
    ),
    Case(
        "parcels-key-of-the-wrong-type",
        PARCELS,
        TRACKING,
        ERRORS,
        (harmless(_NEW_LABELLER, _OTHER_PAPER), Wait(), redis("set labels paused")),
        Outcome.ESCALATED,
        page=job_errors("tracking"),
        says="WRONGTYPE|wrong kind of value",
    ),
    Case(
        "parcels-script-takes-every-connection",
        PARCELS,
        TRACKING,
        ERRORS,
        (
            harmless(tracking.swap("--workers=2", "--workers=4")),
            Wait(),
            Kubectl("create --filename=-", stdin=_EXPORT),
        ),
        Outcome.ESCALATED,
        page=service_errors("tracking"),
        says="remaining connection slots|too many clients|finance-export",
    ),
)
