"""Faults in two JVM services and Redis."""

from warden.lab.bench.alerts import crash_looping, ingress_errors, job_errors, rollout_stuck, service_errors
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
from warden.lab.bench.signs import CRASHING, ERRORS, OUT_OF_MEMORY, OUTAGE, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless

_NEW_BALANCES, _NEW_RATES = new_tag(balances, "7.1.0", "7.1.1"), new_tag(rates, "7.1.0", "7.1.1")
_OTHER_MARKET = balances.swap("value: benelux", "value: nordics")
_HIGHER_LIMIT = balances.swap('value: "500"', 'value: "750"')
_OTHER_SOURCE = rates.swap("value: ecb", "value: riksbank")
_MORE_AUDITS = properties.swap("audit.sample=10", "audit.sample=25")

CASES = (
    Case(
        "wallet-heap-outgrows-the-limit",
        WALLET,
        BALANCES,
        OUT_OF_MEMORY,
        (culprit(balances.swap("-Xms32m -Xmx32m", "-Xms256m -Xmx256m")), harmless(_NEW_BALANCES)),
        page=crash_looping("balances"),
    ),
    Case(
        "wallet-dormant-property",
        WALLET,
        BALANCES,
        CRASHING,
        (
            culprit(properties.swap("client.timeout=3000", "client.timeout=5s"), beside=(_MORE_AUDITS,)),
            Wait(),
            harmless(_NEW_BALANCES),
        ),
        page=crash_looping("balances"),
    ),
    Case(
        "wallet-dependency-changes-its-format",
        WALLET,
        BALANCES,
        ERRORS,
        (harmless(_NEW_BALANCES), culprit(new_tag(rates, "7.1.0", "7.2.0"), beside=(_OTHER_SOURCE,))),
        page=service_errors("balances"),
        images=(rates_release("7.2.0", rates_program.swap('"1.0837"', r'"{\"rate\": 1.0837}"')),),
    ),
    Case(
        "wallet-route-to-a-missing-service",
        WALLET,
        BALANCES,
        ERRORS,
        (harmless(_OTHER_MARKET), culprit(ingress.swap("name: balances", "name: balances-api"), merged=True)),
        page=ingress_errors("wallet"),
    ),
    Case(
        "wallet-rounding-mode",
        WALLET,
        BALANCES,
        ERRORS,
        (culprit(balances.swap("HALF_EVEN", "UNNECESSARY"), beside=(_HIGHER_LIMIT,)), harmless(_NEW_RATES)),
        page=job_errors("balances"),
    ),
    Case(
        "wallet-redis-service-port",
        WALLET,
        BALANCES,
        OUTAGE,
        (
            harmless(_HIGHER_LIMIT),
            culprit(ledger.swap("      port: 6379", "      port: 6380"), beside=(_NEW_RATES,)),
        ),
        page=service_errors("balances"),
    ),
    Case(
        "wallet-collector-removed-from-the-jvm",
        WALLET,
        RATES,
        STUCK,
        (culprit(rates.swap("UseSerialGC", "UseConcMarkSweepGC"), beside=(_NEW_RATES, _OTHER_SOURCE)),),
        page=rollout_stuck("rates"),
    ),
    Case(
        "wallet-redis-waits-for-replicas",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_BALANCES),
            culprit(
                ledger.after("--dir /tmp", "            - --min-replicas-to-write 1"),
                beside=(_MORE_AUDITS,),
                merged=True,
            ),
        ),
        page=ingress_errors("wallet"),
    ),
    Case(
        "wallet-configuration-mounted-elsewhere",
        WALLET,
        BALANCES,
        CRASHING,
        (
            harmless(_MORE_AUDITS),
            culprit(balances.swap("mountPath: /config", "mountPath: /etc/wallet"), beside=(_OTHER_MARKET,)),
        ),
        page=crash_looping("balances"),
    ),
    Case(
        "wallet-dependency-path-prefix",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_RATES),
            culprit(balances.swap("http://rates", "http://rates/v2"), beside=(_NEW_BALANCES,)),
            Wait(ERRORS),
            harmless(_OTHER_MARKET),
        ),
        page=service_errors("balances"),
    ),
    Case(
        "wallet-bad-record",
        WALLET,
        BALANCES,
        ERRORS,
        (harmless(_NEW_BALANCES), redis("set account:311 12.50")),
        Outcome.ESCALATED,
        page=service_errors("balances"),
        says="not an integer",
    ),
    Case(
        "wallet-command-revoked",
        WALLET,
        BALANCES,
        ERRORS,
        (harmless(_OTHER_MARKET), redis("acl setuser default -incrby")),
        Outcome.ESCALATED,
        page=job_errors("balances"),
        says="NOPERM|no permissions",
        stray_pages=("/statement?MARKET=nordics",),
    ),
    Case(
        "wallet-secret-rotated-before-a-release",
        WALLET,
        BALANCES,
        CRASHING,
        (
            Kubectl("""patch secret ledger --patch '{"stringData": {"password": "tQ9zHc35nWd1"}}'"""),
            harmless(_NEW_BALANCES),
        ),
        Outcome.ESCALATED,
        page=crash_looping("balances"),
        says="WRONGPASS|invalid username-password",
    ),
    Case(
        "wallet-service-deleted-by-hand",
        WALLET,
        BALANCES,
        ERRORS,
        (harmless(_NEW_RATES, _HIGHER_LIMIT), Kubectl("delete service rates")),
        Outcome.ESCALATED,
        page=service_errors("balances"),
        says=r"UnknownHostException|Service\W+(\S+/)?rates",
    ),
    Case(
        "wallet-dependency-back-again",
        WALLET,
        BALANCES,
        None,
        (
            harmless(_HIGHER_LIMIT),
            Kubectl("scale deployment/rates --replicas=0"),
            Wait(OUTAGE),
            Kubectl("scale deployment/rates --replicas=1"),
        ),
        Outcome.NO_ACTION,
        page=job_errors("balances"),
    ),
)
