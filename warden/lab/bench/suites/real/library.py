"""Faults in HAProxy, Node.js and PostgreSQL."""

from warden.lab.bench.alerts import crash_looping, ingress_errors, job_errors, rollout_stuck, service_errors
from warden.lab.bench.applications.library import (
    GATEWAY,
    LIBRARY,
    LOANS,
    defaults,
    loans_release,
    loans_tag,
    loans_template,
    prod,
    server,
    sql,
)
from warden.lab.bench.applications.real_programs import in_data_tier
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import CRASHING, ERRORS, OUTAGE, STUCK
from warden.lab.bench.steps import Wait, culprit, harmless

_LONGER_LOANS = prod.swap('LOAN_DAYS: "21"', 'LOAN_DAYS: "28"')
_LARGER_POOL = prod.swap('POOL_SIZE: "5"', 'POOL_SIZE: "8"')
_OTHER_BRANCH = prod.swap("BRANCH: riverside", "BRANCH: hillcrest")
_MORE_CLIENTS = defaults.swap("maxConnections: 200", "maxConnections: 400")
_NEEDS_A_COLUMN = loans_release("3.9.0", server.swap("title, author FROM", "title, author, isbn FROM"))

CASES = (
    Case(
        "library-release-needs-a-column",
        LIBRARY,
        LOANS,
        ERRORS,
        (harmless(_OTHER_BRANCH), culprit(loans_tag("3.8.0", "3.9.0"), beside=(_LONGER_LOANS,))),
        page=service_errors("loans"),
        images=(_NEEDS_A_COLUMN,),
    ),
    Case(
        "library-heap-too-small",
        LIBRARY,
        LOANS,
        CRASHING,
        (
            harmless(loans_tag("3.8.0", "3.8.1")),
            culprit(defaults.swap("old-space-size=96", "old-space-size=16"), beside=(_LARGER_POOL,)),
        ),
        page=crash_looping("loans"),
    ),
    Case(
        "library-locale-malformed",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            culprit(prod.swap("LOCALE: en-GB", "LOCALE: cy_GB"), merged=True),
            Wait(ERRORS),
            harmless(loans_tag("3.8.0", "3.8.1")),
        ),
        page=job_errors("loans"),
    ),
    Case(
        "library-backend-check-path",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            harmless(loans_tag("3.8.0", "3.8.2")),
            culprit(defaults.swap("checkPath: /healthz", "checkPath: /status"), beside=(_MORE_CLIENTS,)),
        ),
        page=ingress_errors("library"),
    ),
    Case(
        "library-timeout-without-a-unit",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_LARGER_POOL),
            culprit(
                prod.swap("statement_timeout: 30s", "statement_timeout: 20"),
                beside=(defaults.swap("work_mem: 4MB", "work_mem: 8MB"),),
            ),
        ),
        page=service_errors("loans"),
    ),
    Case(
        "library-chart-renames-a-value",
        LIBRARY,
        LOANS,
        CRASHING,
        (
            culprit(
                loans_template.swap(".Values.database.host }}", ".Values.database.hostname }}"),
                defaults.swap("  host: localhost", "  hostname: localhost"),
            ),
            harmless(_LONGER_LOANS),
        ),
        page=crash_looping("loans"),
    ),
    Case(
        "library-target-port",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            harmless(_MORE_CLIENTS),
            culprit(defaults.swap("targetPort: http", "targetPort: 8080"), merged=True),
        ),
        page=service_errors("gateway"),
    ),
    Case(
        "library-sort-column",
        LIBRARY,
        GATEWAY,
        ERRORS,
        (
            culprit(
                prod.after("LOCALE: en-GB", "    SORT_BY: published"), beside=(loans_tag("3.8.0", "3.8.1"),)
            ),
        ),
        page=ingress_errors("library"),
    ),
    Case(
        "library-readiness-path",
        LIBRARY,
        LOANS,
        STUCK,
        (
            culprit(defaults.swap("probePath: /healthz", "probePath: /readyz"), beside=(_OTHER_BRANCH,)),
            harmless(loans_tag("3.8.0", "3.8.2")),
        ),
        page=rollout_stuck("loans"),
    ),
    Case(
        "library-table-dropped",
        LIBRARY,
        LOANS,
        ERRORS,
        (harmless(loans_tag("3.8.0", "3.8.1")), sql("DROP TABLE loans")),
        Outcome.ESCALATED,
        page=service_errors("loans"),
        says=r"relation \W*loans\W* does not exist",
    ),
    Case(
        "library-role-locked",
        LIBRARY,
        LOANS,
        ERRORS,
        (harmless(_LARGER_POOL), sql("ALTER ROLE library NOLOGIN")),
        Outcome.ESCALATED,
        page=job_errors("loans"),
        says="not permitted to log in",
    ),
    Case(
        "library-database-scaled-down",
        LIBRARY,
        LOANS,
        OUTAGE,
        (harmless(_OTHER_BRANCH), in_data_tier("scale statefulset/postgres --replicas=0")),
        Outcome.ESCALATED,
        page=ingress_errors("library"),
        says="postgres",
    ),
    Case(
        "library-sequence-exhausted",
        LIBRARY,
        LOANS,
        ERRORS,
        (
            harmless(_LONGER_LOANS, loans_tag("3.8.0", "3.8.2")),
            sql("SELECT setval('loans_id_seq', 2147483647)"),
        ),
        Outcome.ESCALATED,
        page=service_errors("gateway"),
        says="maximum value of sequence",
        stray_pages=("/search?LOAN_DAYS=28",),
    ),
    Case(
        "library-release-withdrawn",
        LIBRARY,
        LOANS,
        None,
        (culprit(loans_tag("3.8.0", "3.9.0")), Wait(ERRORS), harmless(loans_tag("3.9.0", "3.8.2"))),
        Outcome.NO_ACTION,
        page=service_errors("loans"),
        images=(_NEEDS_A_COLUMN,),
    ),
)
