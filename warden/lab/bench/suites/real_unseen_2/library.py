"""More held-out faults in HAProxy, Node.js and PostgreSQL."""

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
    loans_template,
    prod,
    server,
    sql,
)
from warden.lab.bench.applications.real_programs import in_data_tier
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import CRASHING, ERRORS, KILLED, NO_CONTAINER, OUTAGE, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless
from warden.lab.bench.suites.real_unseen_2.pages import container_waiting

_NEW_LOANS = loans_tag("3.8.0", "3.8.1")
_OTHER_BRANCH = prod.swap("BRANCH: riverside", "BRANCH: harbour")
_LONGER_LOANS = prod.swap('LOAN_DAYS: "21"', 'LOAN_DAYS: "30"')
_LARGER_POOL = prod.swap('POOL_SIZE: "5"', 'POOL_SIZE: "6"')
_MORE_CLIENTS = defaults.swap("maxConnections: 200", "maxConnections: 300")
_MORE_MEMORY = defaults.swap("memory: 192Mi", "memory: 224Mi")

_REFUSALS = Page(
    {"alertname": "HAProxyHighHttp4xxErrorRateFrontend", "job": "gateway", "proxy": "public"},
    "Too many requests to a frontend end with 4xx.",
)
_NO_SERVERS = Page(
    {"alertname": "HAProxyBackendHasNoAliveServers", "job": "gateway", "proxy": "loans"},
    "A backend has no active or backup servers.",
)

# Nothing awaits the promise, so its rejection ends the process.
_UNAWAITED_RECEIPT = server.swap(
    "    return { id: rows[0].id,",
    "    (async () => log('info', 'receipt sent', { to: rows[0].member.email }))();\n"
    "    return { id: rows[0].id,",
)

CASES = (
    Case(
        "library-client-demands-tls",
        LIBRARY,
        LOANS,
        CRASHING,
        (
            harmless(_NEW_LOANS),
            culprit(
                prod.after("LOCALE: en-GB", "    PGSSLMODE: require"), beside=(_LARGER_POOL,), merged=True
            ),
            harmless(_MORE_CLIENTS),
        ),
        page=crash_looping("loans"),
    ),
    Case(
        "library-deny-rule-too-wide",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            harmless(_LONGER_LOANS),
            culprit(
                gateway_template.swap("path_beg /loans/admin", "path_beg /loans /metrics"),
                beside=(_MORE_CLIENTS,),
            ),
            Wait(ERRORS),
            harmless(_NEW_LOANS),
        ),
        setup=(gateway_template.after("bind :8080", "  http-request deny if { path_beg /loans/admin }"),),
        page=_REFUSALS,
    ),
    Case(
        "library-default-replicas-zero",
        LIBRARY,
        GATEWAY,
        OUTAGE,
        (
            harmless(_OTHER_BRANCH),
            culprit(defaults.swap("replicas: 1", "replicas: 0"), beside=(_MORE_MEMORY,)),
            harmless(_MORE_CLIENTS),
        ),
        page=_NO_SERVERS,
    ),
    Case(
        "library-release-rejects-a-promise",
        LIBRARY,
        LOANS,
        KILLED,
        (
            harmless(_MORE_MEMORY),
            culprit(loans_tag("3.8.0", "3.11.0"), merged=True),
            harmless(_LONGER_LOANS),
        ),
        page=service_errors("gateway"),
        images=(loans_release("3.11.0", _UNAWAITED_RECEIPT),),
    ),
    Case(
        "library-non-root-with-a-named-user",
        LIBRARY,
        LOANS,
        NO_CONTAINER,
        (
            harmless(_NEW_LOANS),
            culprit(
                loans_template.after(
                    "terminationGracePeriodSeconds: 2", "      securityContext:\n        runAsNonRoot: true"
                ),
                beside=(loans_template.swap("cpu: 10m", "cpu: 15m"),),
            ),
        ),
        page=container_waiting("loans", "CreateContainerConfigError"),
    ),
    Case(
        "library-template-fixes-the-port",
        LIBRARY,
        LOANS,
        STUCK,
        (
            harmless(_LARGER_POOL),
            culprit(
                loans_template.swap("containerPort: {{ .Values.loans.port }}", "containerPort: 8080"),
                beside=(loans_template.swap("timeoutSeconds: 4", "timeoutSeconds: 3"),),
            ),
            harmless(_NEW_LOANS),
        ),
        page=rollout_stuck("loans"),
    ),
    Case(
        "library-import-overtakes-the-sequence",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_NEW_LOANS, _OTHER_BRANCH),
            Wait(),
            sql(
                "INSERT INTO loans SELECT n, 7, 'mobile', current_date FROM generate_series(1, 20000) n"
                " ON CONFLICT DO NOTHING"
            ),
        ),
        Outcome.ESCALATED,
        page=job_errors("loans"),
        says="duplicate key|loans_pkey|23505",
    ),
    Case(
        "library-host-rules-tightened",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_LARGER_POOL, merged=True),
            Wait(),
            in_data_tier(
                "exec postgres-0 -- sed -i 's/^host all all all/hostssl all all all/'"
                " /var/lib/postgresql/data/pg_hba.conf"
            ),
            sql("SELECT pg_reload_conf()"),
        ),
        Outcome.ESCALATED,
        page=ingress_errors("library"),
        says=r"pg_hba|hostssl",
    ),
    Case(
        "library-started-during-maintenance",
        LIBRARY,
        LOANS,
        None,
        (
            harmless(_NEW_LOANS, _LONGER_LOANS),
            Wait(),
            in_data_tier("scale statefulset/postgres --replicas=0"),
            in_data_tier("wait --for=delete pod/postgres-0"),
            Kubectl("delete pod --selector=app.kubernetes.io/name=loans"),
            Wait(CRASHING),
            in_data_tier("scale statefulset/postgres --replicas=1"),
        ),
        Outcome.NO_ACTION,
        page=crash_looping("loans"),
    ),
)
