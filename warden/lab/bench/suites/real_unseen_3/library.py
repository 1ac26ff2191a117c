"""A third set of held-out faults in HAProxy, Node.js and PostgreSQL."""

import json
import shlex

from warden.lab.bench.alerts import (
    Page,
    crash_looping,
    ingress_errors,
    job_errors,
    rollout_stuck,
    service_errors,
)
from warden.lab.bench.applications.library import (
    GATEWAY,
    LIBRARY,
    LOANS,
    defaults,
    gateway_template,
    loans_release,
    loans_tag,
    prod,
    server,
    sql,
)
from warden.lab.bench.applications.real_programs import in_data_tier
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.edits import DATA_NAMESPACE
from warden.lab.bench.signs import CRASHING, ERRORS, OUTAGE, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless

_NEW_LOANS = loans_tag("3.8.0", "3.8.1")
_OTHER_BRANCH = prod.swap("BRANCH: riverside", "BRANCH: market-square")
_SHORTER_LOANS = prod.swap('LOAN_DAYS: "21"', 'LOAN_DAYS: "18"')
_LARGER_POOL = prod.swap('POOL_SIZE: "5"', 'POOL_SIZE: "7"')
_MORE_CLIENTS = defaults.swap("maxConnections: 200", "maxConnections: 250")
_MORE_PATIENCE = defaults.swap("serverTimeout: 5s", "serverTimeout: 6s")

_DATABASE_DOWN = Page(
    {"alertname": "PostgresqlDown", "namespace": DATA_NAMESPACE, "service": "postgres", "job": "postgres"},
    "The PostgreSQL instance is down.",
)
_FRONTEND_ERRORS = Page(
    {"alertname": "HAProxyHighHttp5xxErrorRateFrontend", "job": "gateway", "proxy": "public"},
    "Too many requests to a frontend end with 5xx.",
)

_MAINTENANCE_SWITCH = """\
  {{- if .Values.gateway.maintenance }}
  http-request return status 503 content-type text/plain string "Back soon"
  {{- end }}"""
# A smart shutdown turns new clients away, and waits for as long as an old one stays.
_SHUT_DOWN_BEHIND_A_REPORT = (
    "setsid psql --host=/tmp -c 'SET statement_timeout = 0' -c 'SELECT pg_sleep(3600)' library"
    " </dev/null >/dev/null 2>&1 & "
    "sleep 2; pg_ctl stop --mode=smart --no-wait --pgdata=/var/lib/postgresql/data"
)
_TO_THE_HOLDING_PAGE = [
    {"op": "replace", "path": "/spec/rules/0/http/paths/0/backend/service/name", "value": "holding-page"}
]

CASES = (
    Case(
        "library-database-renamed-too-early",
        LIBRARY,
        LOANS,
        CRASHING,
        (
            harmless(_NEW_LOANS),
            culprit(prod.after("database:", "  name: library_prod"), beside=(_LARGER_POOL,)),
            harmless(_MORE_CLIENTS),
        ),
        page=crash_looping("loans"),
    ),
    Case(
        "library-false-in-quotes",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            harmless(_MORE_PATIENCE),
            culprit(prod.after("gateway:", '  maintenance: "false"'), beside=(_SHORTER_LOANS,), merged=True),
            Wait(ERRORS),
            harmless(_NEW_LOANS),
        ),
        setup=(
            defaults.after("checkPath: /healthz", "  maintenance: false"),
            gateway_template.after("bind :8080", _MAINTENANCE_SWITCH),
        ),
        page=_FRONTEND_ERRORS,
    ),
    Case(
        "library-release-moves-its-health-check",
        LIBRARY,
        LOANS,
        STUCK,
        (
            harmless(_LARGER_POOL),
            culprit(loans_tag("3.8.0", "3.14.0"), beside=(_OTHER_BRANCH,)),
            harmless(_MORE_PATIENCE),
        ),
        page=rollout_stuck("loans"),
        images=(loans_release("3.14.0", server.swap('"/healthz"', '"/health/ready"')),),
    ),
    Case(
        "library-memory-unit-in-lower-case",
        LIBRARY,
        LOANS,
        OUTAGE,
        (
            harmless(_NEW_LOANS),
            culprit(
                defaults.swap("work_mem: 4MB", "work_mem: 16mb"),
                beside=(prod.swap("duration_statement: 2s", "duration_statement: 500ms"),),
            ),
            harmless(_MORE_CLIENTS),
        ),
        page=_DATABASE_DOWN,
    ),
    Case(
        "library-directive-from-an-older-haproxy",
        LIBRARY,
        GATEWAY,
        CRASHING,
        (
            harmless(_MORE_CLIENTS),
            culprit(
                gateway_template.after("bind :8080", r"  reqadd X-Forwarded-Proto:\ https"),
                beside=(gateway_template.after("option dontlognull", "  option forwardfor"),),
            ),
            harmless(_OTHER_BRANCH),
        ),
        page=crash_looping("haproxy"),
    ),
    Case(
        "library-shutdown-waits-for-a-report",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_LARGER_POOL, _NEW_LOANS),
            Wait(),
            in_data_tier(f"exec postgres-0 -- sh -c {shlex.quote(_SHUT_DOWN_BEHIND_A_REPORT)}"),
        ),
        Outcome.ESCALATED,
        page=service_errors("loans"),
        says="system is shutting down|smart shutdown|57P03",
    ),
    Case(
        "library-clean-up-deletes-live-rows",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            sql("ALTER TABLE loans ADD FOREIGN KEY (book) REFERENCES books ON DELETE CASCADE"),
            harmless(_NEW_LOANS, _SHORTER_LOANS, merged=True),
            Wait(),
            sql("DELETE FROM books WHERE added < date '2024-01-15'"),
        ),
        Outcome.ESCALATED,
        page=job_errors("loans"),
        says="foreign key|loans_book_fkey|23503",
    ),
    Case(
        "library-ingress-left-on-a-holding-page",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            harmless(_MORE_CLIENTS, _MORE_PATIENCE),
            Wait(),
            Kubectl(f"patch ingress library --type=json --patch '{json.dumps(_TO_THE_HOLDING_PAGE)}'"),
        ),
        Outcome.ESCALATED,
        page=ingress_errors("library"),
        says="holding-page",
    ),
)
