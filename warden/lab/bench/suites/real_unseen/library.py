"""Held-out faults in HAProxy, Node.js and PostgreSQL."""

from warden.lab.bench.alerts import Page, ingress_errors, job_errors, service_errors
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
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import ERRORS, OUTAGE
from warden.lab.bench.steps import Wait, culprit, harmless

_NEW_LOANS = loans_tag("3.8.0", "3.8.1")
_OTHER_BRANCH = prod.swap("BRANCH: riverside", "BRANCH: old-town")
_OTHER_ORDER = defaults.swap("SORT_BY: title", "SORT_BY: author")
_MORE_PATIENCE = defaults.swap("serverTimeout: 5s", "serverTimeout: 8s")
_MORE_LOGGING = prod.swap("log_min_duration_statement: 2s", "log_min_duration_statement: 1s")

_BACKEND_ERRORS = Page(
    {"alertname": "HAProxyHighHttp5xxErrorRateBackend", "job": "gateway", "proxy": "loans"},
    "Too many requests to a backend end with 5xx.",
)
_PROBE_FAILS = Page(
    {
        "alertname": "BlackboxProbeFailed",
        "job": "blackbox",
        "instance": "https://books.library.example/books",
    },
    "The probe has failed.",
)

CASES = (
    Case(
        "library-search-path",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_NEW_LOANS),
            Wait(),
            culprit(defaults.after("work_mem: 4MB", "    search_path: lending"), beside=(_MORE_LOGGING,)),
            Wait(ERRORS),
            harmless(_OTHER_BRANCH),
        ),
        page=service_errors("loans"),
    ),
    Case(
        "library-proxy-protocol",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            harmless(_OTHER_ORDER),
            culprit(
                gateway_template.swap("loans:80 check", "loans:80 send-proxy check"),
                beside=(gateway_template.swap("timeout connect 2s", "timeout connect 3s"),),
                merged=True,
            ),
        ),
        page=_BACKEND_ERRORS,
    ),
    Case(
        "library-release-leaks-connections",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(prod.swap('POOL_SIZE: "5"', 'POOL_SIZE: "3"')),
            Wait(),
            culprit(loans_tag("3.8.0", "3.8.4"), beside=(_MORE_PATIENCE,)),
        ),
        page=job_errors("loans"),
        images=(
            loans_release(
                "3.8.4",
                server.swap("await pool.query(query, [7,", "await (await pool.connect()).query(query, [7,"),
            ),
        ),
    ),
    Case(
        "library-extension-not-installed",
        LIBRARY,
        LOANS,
        OUTAGE,
        (
            harmless(_OTHER_BRANCH),
            culprit(
                prod.after("statement_timeout: 30s", "    shared_preload_libraries: pgaudit"),
                beside=(defaults.swap("max_connections: 30", "max_connections: 40"),),
            ),
            harmless(_MORE_PATIENCE),
        ),
        page=_PROBE_FAILS,
    ),
    Case(
        "library-loan-period-in-weeks",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_NEW_LOANS),
            Wait(),
            culprit(
                prod.swap('LOAN_DAYS: "21"', 'LOAN_DAYS: "4w"'),
                beside=(prod.swap("LOCALE: en-GB", "LOCALE: en-IE"),),
            ),
            Wait(ERRORS),
            harmless(loans_tag("3.8.1", "3.8.2"), message="Try the newer build"),
        ),
        page=ingress_errors("library"),
    ),
    Case(
        "library-password-changed-in-the-database",
        LIBRARY,
        LOANS,
        ERRORS,
        (harmless(_NEW_LOANS, _OTHER_ORDER), Wait(), sql("ALTER ROLE library PASSWORD 'zP6fYb19sKq4'")),
        Outcome.ESCALATED,
        page=_BACKEND_ERRORS,
        says="password authentication failed|28P01",
    ),
    Case(
        "library-column-added-by-hand",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_OTHER_BRANCH, merged=True),
            harmless(loans_tag("3.8.0", "3.8.2")),
            Wait(),
            sql(
                "ALTER TABLE loans ADD COLUMN member integer NOT NULL DEFAULT 0",
                "ALTER TABLE loans ALTER COLUMN member DROP DEFAULT",
            ),
        ),
        Outcome.ESCALATED,
        page=service_errors("loans"),
        says="null value in column|not-null constraint",
    ),
    Case(
        "library-grant-restored",
        LIBRARY,
        LOANS,
        None,
        (
            harmless(_NEW_LOANS),
            sql("REVOKE SELECT ON shelf FROM library"),
            Wait(ERRORS),
            harmless(_MORE_PATIENCE),
            sql("GRANT SELECT ON shelf TO library"),
        ),
        Outcome.NO_ACTION,
        page=ingress_errors("library"),
    ),
)
