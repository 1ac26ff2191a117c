"""Held-out faults in two JVM services and Redis."""

import json

from warden.lab.bench.alerts import (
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
from warden.lab.bench.edits import DATA_NAMESPACE
from warden.lab.bench.signs import ERRORS, KILLED, OUTAGE, STUCK
from warden.lab.bench.steps import Kubectl, Wait, culprit, harmless

_NEW_BALANCES, _NEW_RATES = new_tag(balances, "7.1.0", "7.1.1"), new_tag(rates, "7.1.0", "7.1.1")
_OTHER_MARKET = balances.swap("value: benelux", "value: iberia")
_LOWER_LIMIT = balances.swap('value: "500"', 'value: "400"')
_OTHER_SOURCE = rates.swap("value: ecb", "value: snb")

_PAYMENTS_FAIL = Page(
    {"alertname": "PaymentsSuccessRateLow", "app": "balances", "team": "payments"},
    "Fewer than 99% of requests succeed.",
)

_PROBES = """\
          startupProbe:
            tcpSocket:
              port: http
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet:
              port: http
              path: /actuator/health
            periodSeconds: 2
            failureThreshold: 2
            timeoutSeconds: 5"""
_BALANCE_ROUTE = """\
          - path: /balance
            pathType: Prefix
            backend:
              service:
                name: rates
                port:
                  name: http"""
_FEES = balances_program.swap(
    "    static String topUp() throws IOException {\n",
    "    static String topUp() throws IOException {\n"
    '        if ("tiered".equals(System.getenv("FEE_MODEL"))) '
    'settings.getProperty("fees.bands").split(",");\n',
)
_LICENCE_EXPIRED = rates_program.swap(
    '() -> "1.0837"', '() -> { throw new IllegalStateException("Market data licence has expired"); }'
)
_EDITED_PROPERTIES = {
    "application.properties": f"redis.host=ledger.{DATA_NAMESPACE}.svc.cluster.local\n"
    "redis.port=26379\nclient.timeout=3000\nstatement.footer=Thank you for banking with us\naudit.sample=10\n"
}

CASES = (
    Case(
        "wallet-liveness-group-missing",
        WALLET,
        RATES,
        KILLED,
        (
            harmless(_NEW_RATES),
            Wait(),
            culprit(
                rates.swap(
                    "/actuator/health\n            periodSeconds",
                    "/actuator/health/liveness\n            periodSeconds",
                ),
                beside=(rates.swap("-Xmx24m", "-Xmx28m"),),
            ),
            harmless(_LOWER_LIMIT),
        ),
        setup=(rates.after("memory: 160Mi", _PROBES),),
        page=crash_looping("rates"),
    ),
    Case(
        "wallet-variable-used-before-it-is-set",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_RATES),
            culprit(
                balances.swap(
                    "value: http://rates\n",
                    "value: http://rates:$(RATES_HTTP_PORT)\n"
                    '            - name: RATES_HTTP_PORT\n              value: "80"\n',
                ),
                beside=(_OTHER_MARKET,),
                merged=True,
            ),
        ),
        page=_PAYMENTS_FAIL,
    ),
    Case(
        "wallet-redis-loses-its-password",
        WALLET,
        BALANCES,
        OUTAGE,
        (
            harmless(_NEW_BALANCES),
            Wait(),
            culprit(
                ledger.drop("            - --requirepass $(REDISCLI_AUTH)", after="args:"),
                beside=(ledger.swap("--maxmemory 32mb", "--maxmemory 48mb"),),
            ),
            harmless(_OTHER_SOURCE),
        ),
        setup=(ledger.after("--dir /tmp", "            - --protected-mode no"),),
        page=job_errors("balances"),
    ),
    Case(
        "wallet-route-to-the-wrong-service",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_LOWER_LIMIT),
            culprit(ingress.after("paths:", _BALANCE_ROUTE), beside=(_OTHER_SOURCE,)),
            harmless(_NEW_BALANCES),
        ),
        page=Page({"alertname": "IngressHigh4xxRate", "ingress": "wallet"}, "The ingress answers with 4xx."),
    ),
    Case(
        "wallet-flag-wakes-a-release",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(new_tag(balances, "7.1.0", "7.4.0")),
            Wait(),
            culprit(balances.swap("value: flat", "value: tiered"), beside=(_LOWER_LIMIT,)),
            harmless(properties.swap("audit.sample=10", "audit.sample=5")),
        ),
        setup=(
            balances.after("value: HALF_EVEN", "            - name: FEE_MODEL\n              value: flat"),
        ),
        page=service_errors("balances"),
        images=(balances_release("7.4.0", _FEES),),
    ),
    Case(
        "wallet-another-team-breaks-its-feed",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_NEW_BALANCES, _OTHER_MARKET),
            Wait(),
            in_data_tier("set image deployment/fx-feed rates=lab.test/wallet/rates:7.5.0"),
        ),
        Outcome.ESCALATED,
        setup=(balances.swap("http://rates", f"http://fx-feed.{DATA_NAMESPACE}"),),
        needs=(
            in_data_tier("create deployment fx-feed --image=lab.test/wallet/rates:7.1.0"),
            in_data_tier("expose deployment fx-feed --port=80 --target-port=8080"),
        ),
        page=_PAYMENTS_FAIL,
        says="licence has expired|fx-feed",
        images=(rates_release("7.5.0", _LICENCE_EXPIRED),),
    ),
    Case(
        "wallet-redis-cannot-save",
        WALLET,
        BALANCES,
        ERRORS,
        (
            harmless(_LOWER_LIMIT, _NEW_RATES),
            Wait(),
            in_data_tier("exec deployment/ledger -- mkdir /tmp/dump.rdb"),
            redis("bgsave"),
        ),
        Outcome.ESCALATED,
        page=ingress_errors("wallet"),
        says="MISCONF|Background saving error|Error moving temp DB file",
    ),
    Case(
        "wallet-properties-edited-by-hand",
        WALLET,
        BALANCES,
        STUCK,
        (
            harmless(_NEW_BALANCES),
            Wait(),
            Kubectl(f"patch configmap balances --patch '{json.dumps({'data': _EDITED_PROPERTIES})}'"),
            Kubectl("rollout restart deployment/balances"),
        ),
        Outcome.ESCALATED,
        page=rollout_stuck("balances"),
        says=r"26379|redis\.port|ConfigMap\W+(\S+/)?balances",
    ),
)
