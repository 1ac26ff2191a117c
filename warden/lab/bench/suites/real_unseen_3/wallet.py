"""A third set of held-out faults in two JVM services and Redis."""

from warden.lab.bench.alerts import (
    POD,
    Page,
    crash_looping,
    ingress_errors,
    job_errors,
    rollout_stuck,
    service_errors,
)
from warden.lab.bench.applications.real_programs import in_data_tier
from warden.lab.bench.applications.wallet import (
    BALANCES,
    RATES,
    WALLET,
    balances,
    balances_program,
    balances_release,
    ledger,
    new_tag,
    properties,
    rates,
)
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import ERRORS, OUT_OF_MEMORY, OUTAGE, ROUNDS, STUCK, UNSCHEDULABLE, Sign
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless

_NEW_BALANCES, _NEW_RATES = new_tag(balances, "7.1.0", "7.1.1"), new_tag(rates, "7.1.0", "7.1.1")
_OTHER_MARKET = balances.swap("value: benelux", "value: alps")
_HIGHER_LIMIT = balances.swap('value: "500"', 'value: "900"')
_OTHER_SOURCE = rates.swap("value: ecb", "value: norges-bank")
_MORE_AUDITS = properties.swap("audit.sample=10", "audit.sample=15")

_SOME_ERRORS = Sign("some failing requests", in_view=lambda view: not all(view(ROUNDS)), lasts=6)
_POD_NOT_READY = Page(
    {"alertname": "KubePodNotReady", "pod": POD, "job": "kube-state-metrics", "severity": "warning"},
    "Pod has been in a non-ready state for more than 15 minutes.",
)

_NEEDS_A_NEWER_REDIS = balances_program.swap(
    '        return redis("INCRBY account:311 1000");\n',
    '        redis("HEXPIRE top-ups:311 86400 FIELDS 1 today");\n'
    '        return redis("INCRBY account:311 1000");\n',
)

CASES = (
    Case(
        "wallet-cores-for-millicores",
        WALLET,
        RATES,
        UNSCHEDULABLE,
        (
            harmless(_NEW_RATES),
            culprit(
                rates.swap("cpu: 10m", "cpu: 250"), beside=(rates.swap("memory: 160Mi", "memory: 176Mi"),)
            ),
            harmless(_HIGHER_LIMIT),
        ),
        page=_POD_NOT_READY,
    ),
    Case(
        "wallet-proxy-for-every-call",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_RATES),
            culprit(
                balances.swap("UseSerialGC", "UseSerialGC -Dhttp.proxyHost=egress -Dhttp.proxyPort=3128"),
                beside=(_OTHER_MARKET,),
            ),
            harmless(_MORE_AUDITS),
        ),
        page=service_errors("balances"),
    ),
    Case(
        "wallet-port-renamed-under-its-service",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_BALANCES),
            culprit(
                rates.swap(
                    "name: http\n              containerPort", "name: web\n              containerPort"
                ),
                rates.swap("port: http\n            periodSeconds", "port: web\n            periodSeconds"),
                beside=(_OTHER_SOURCE,),
                merged=True,
            ),
            harmless(_HIGHER_LIMIT),
        ),
        page=job_errors("balances"),
    ),
    Case(
        "wallet-release-needs-a-newer-redis",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(ledger.swap("--maxmemory 32mb", "--maxmemory 40mb")),
            Wait(),
            culprit(new_tag(balances, "7.1.0", "7.9.0"), beside=(_NEW_RATES,)),
            Wait(ERRORS),
            harmless(_OTHER_MARKET),
        ),
        page=ingress_errors("wallet"),
        images=(balances_release("7.9.0", _NEEDS_A_NEWER_REDIS),),
    ),
    Case(
        "wallet-redis-probed-on-another-port",
        WALLET,
        BALANCES,
        OUTAGE,
        (
            harmless(_HIGHER_LIMIT),
            culprit(
                ledger.swap(
                    "port: redis\n            periodSeconds", "port: 9121\n            periodSeconds"
                ),
                beside=(ledger.swap("--maxmemory 32mb", "--maxmemory 40mb"),),
            ),
            harmless(_NEW_RATES),
        ),
        page=service_errors("balances"),
    ),
    Case(
        "wallet-account-removed-before-a-release",
        WALLET,
        RATES,
        STUCK,
        (Kubectl("delete serviceaccount market-data"), harmless(_NEW_RATES, _OTHER_SOURCE)),
        Outcome.ESCALATED,
        setup=(rates.after("terminationGracePeriodSeconds: 2", "      serviceAccountName: market-data"),),
        needs=(Kubectl("create serviceaccount market-data"),),
        page=rollout_stuck("rates"),
        says=r"service ?account\W+(\S+/)?market-data",
    ),
    Case(
        "wallet-stray-pod-joins-the-ledger",
        WALLET,
        BALANCES,
        _SOME_ERRORS,
        (
            harmless(_NEW_BALANCES, _MORE_AUDITS),
            Wait(),
            in_data_tier(
                "run restore-check --image=lab.test/wallet/redis:7.0 --labels=app=ledger --override-type=json"
                """ --overrides='[{"op": "add", "path": "/spec/containers/0/ports","""
                """ "value": [{"name": "redis", "containerPort": 6379}]}]'"""
                " -- --protected-mode no --dir /tmp"
            ),
        ),
        Outcome.ESCALATED,
        page=job_errors("balances"),
        says="restore-check|without any password configured",
    ),
    Case(
        "wallet-limit-cut-by-hand",
        WALLET,
        BALANCES,
        OUT_OF_MEMORY,
        (
            harmless(_NEW_BALANCES, _HIGHER_LIMIT),
            Wait(),
            Kubectl("set resources deployment/balances --requests=memory=36Mi --limits=memory=36Mi"),
        ),
        Outcome.ESCALATED,
        page=crash_looping("balances"),
        says=r"\b36Mi\b|limits\.memory",
    ),
)
