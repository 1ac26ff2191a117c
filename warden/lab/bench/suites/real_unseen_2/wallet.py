"""More held-out faults in two JVM services and Redis."""

from warden.lab.bench.alerts import Page, ingress_errors, job_errors, rollout_stuck, service_errors
from warden.lab.bench.applications.wallet import (
    BALANCES,
    RATES,
    WALLET,
    balances,
    ingress,
    ledger,
    new_tag,
    properties,
    rates,
    rates_program,
    rates_release,
    redis,
)
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.signs import ERRORS, NO_CONTAINER, NO_PODS, OUTAGE, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless
from warden.lab.bench.suites.real_unseen_2.pages import pod_not_ready, replicas_mismatch

_NEW_BALANCES, _NEW_RATES = new_tag(balances, "7.1.0", "7.1.1"), new_tag(rates, "7.1.0", "7.1.1")
_OTHER_MARKET = balances.swap("value: benelux", "value: baltics")
_HIGHER_LIMIT = balances.swap('value: "500"', 'value: "600"')
_OTHER_SOURCE = rates.swap("value: ecb", "value: boe")
_MORE_AUDITS = properties.swap("audit.sample=10", "audit.sample=20")

_PROBE_FAILS = Page(
    {"alertname": "BlackboxProbeFailed", "job": "blackbox", "instance": "https://pay.wallet.example/balance"},
    "The probe has failed.",
)

_CPU_LIMIT_AND_STARTUP_PROBE = """\
              cpu: 1000m
          startupProbe:
            httpGet:
              port: http
              path: /actuator/health
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 7"""
_NEEDS_A_FIXTURE = rates_program.swap(
    '() -> "1.0837"', '() -> java.nio.file.Files.readString(java.nio.file.Path.of("fixtures/eur.txt"))'
)

CASES = (
    Case(
        "wallet-throttled-past-its-startup-probe",
        WALLET,
        RATES,
        STUCK,
        (
            harmless(_NEW_RATES),
            culprit(
                rates.swap("cpu: 1000m\n          startup", "cpu: 10m\n          startup"),
                beside=(_OTHER_SOURCE,),
            ),
            harmless(_HIGHER_LIMIT),
        ),
        setup=(rates.after("memory: 160Mi", _CPU_LIMIT_AND_STARTUP_PROBE),),
        page=rollout_stuck("rates"),
    ),
    Case(
        "wallet-secret-key-renamed",
        WALLET,
        BALANCES,
        NO_CONTAINER,
        (
            harmless(_MORE_AUDITS),
            culprit(
                balances.swap("key: password", "key: redis-password"), beside=(_NEW_BALANCES,), merged=True
            ),
        ),
        page=pod_not_ready(),
    ),
    Case(
        "wallet-route-to-the-container-port",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_BALANCES),
            culprit(ingress.swap("number: 80\n", "number: 8080\n"), beside=(_HIGHER_LIMIT,)),
            harmless(_OTHER_SOURCE),
        ),
        page=_PROBE_FAILS,
    ),
    Case(
        "wallet-redis-memory-in-bytes",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_OTHER_MARKET),
            culprit(ledger.swap("--maxmemory 32mb", "--maxmemory 64"), beside=(_MORE_AUDITS,)),
            Wait(ERRORS),
            harmless(_NEW_RATES),
        ),
        page=job_errors("balances"),
    ),
    Case(
        "wallet-https-to-a-plain-port",
        WALLET,
        BALANCES,
        OUTAGE,
        (
            harmless(_NEW_RATES),
            culprit(balances.swap("http://rates", "https://rates:80"), beside=(_OTHER_MARKET,), merged=True),
            harmless(_HIGHER_LIMIT),
        ),
        page=service_errors("balances"),
    ),
    Case(
        "wallet-quota-blocks-a-replacement",
        WALLET,
        BALANCES,
        NO_PODS,
        (
            harmless(balances.swap("memory: 96Mi", "memory: 112Mi"), _NEW_BALANCES),
            Wait(),
            Kubectl("create quota team-budget --hard=pods=1"),
            Kubectl("wait --for=jsonpath={.status.hard.pods}=1 resourcequota/team-budget"),
            Kubectl("delete pod --selector=app=balances"),
        ),
        Outcome.ESCALATED,
        page=replicas_mismatch("balances"),
        says="exceeded quota|team-budget",
    ),
    Case(
        "wallet-redis-writes-left-paused",
        WALLET,
        BALANCES,
        OUTAGE,
        (harmless(_NEW_BALANCES, _HIGHER_LIMIT), Wait(), redis("client pause 3600000 write")),
        Outcome.ESCALATED,
        page=ingress_errors("wallet"),
        says="Read timed out|SocketTimeoutException",
    ),
    Case(
        "wallet-debug-build-left-running",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_OTHER_MARKET, _NEW_BALANCES),
            Wait(),
            Kubectl("set image deployment/rates rates=lab.test/wallet/rates:7.7.0-dev"),
        ),
        Outcome.ESCALATED,
        page=service_errors("balances"),
        says=r"7\.7\.0-dev|fixtures/eur|NoSuchFileException",
        images=(rates_release("7.7.0-dev", _NEEDS_A_FIXTURE),),
    ),
)
