import base64
import copy
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warden
from warden.redaction import MASK, Redactor, redact_object, redact_text

SECRET = "hunter2" + "xyz"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))

# § stands for the secret.
LEAKS = [
    "postgres://app:§@db:5432/x",
    "redis://:§@cache:6379",
    "postgres://app@server:§@db:5432/x?user=a@b",
    "DSN=app:§@tcp(db:3306)/shop",
    'Get "https://api/v1?page=2&access_token=§&x=1": EOF',
    "https://blob/x?sv=1&sig=§",
    "Authorization: Bearer §",
    "curl -H 'Authorization: Basic §' http://api",
    "curl -u app:§ http://api",
    '{"Authorization": "Bearer §", "Host": "api"}',
    "DB_PASSWORD=§ DB_HOST=db",
    "export PGPASSWORD='§'",
    "Server=db;Pwd=§;User Id=app",
    "java -Ddb.password=§ -jar app.jar",
    "password = §\r\nhost = db",
    "  apiKey: § # rotated",
    "login failed, password: § for app",
    '{"client_secret":"§","host":"db"}',
    r'msg="{\"password\":\"§\",\"host\":\"db\"}"',
    "{Host:db Password:§ Port:5432}",
    "app --password=§ --host db",
    "app --password § --host db",
    'args: ["--token", "§", "--host", "db"]',
    "args:\n  - --token\n  - §\n  - --host",
    "mysql -h db -p§ shop",
    "<password>§</password>",
    "password: |\n  §\n  §\nhost: db",
    "- name: DB_PASSWORD\n  # rotated\n  value: §\n- name: HOST\n  value: db",
    '  - value: db\r\n    name: HOST\r\n  - value: "§"\r\n    name: DB_PASSWORD\r\n',
    "- name: API_TOKEN\n  value: >-\n    §\n- name: HOST",
    "[{name: DB_PASSWORD, value: §}, {value: db, name: HOST}, {value: '§', name: TOKEN}]",
    '{\n  "name": "DB_PASSWORD",\n  "value": "§"\n},\n{\n  "value": "db",\n  "name": "HOST"\n}',
    "   - name: DB_PASSWORD\n-    value: §\n+    value: §\n",
    "data:\n  url: §\n  ca: |\n    §\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  url: db\n",
    f"{BEGIN}\n§\n§\n{END}\nnext",
    "https://hooks.slack" + ".com/services/§",
    'proxy_set_header Authorization "Basic §";\nproxy_pass http://api;\nproxy_set_header X-Api-Key §;',
    "[OUTPUT]\n    HTTP_User   shop\n    HTTP_Passwd §\n",
    "rotate the DB password to §",
    "jdbc:oracle:thin:shop/§@db:1521/shop",
    "ERROR Invalid API key: § (attempt 2)",
    "api_keys:\n  - §\n  - '§'\nhosts:\n  - db",
    'api_keys = ["§", "§"]',
    "passwords:\n  admin: §\n  file: /etc/app/users\nhost: db",
    '<property name="password" value="§"/><property name="user" value="shop"/>',
    '<add value="§" key="ApiKey"/>',
    "<name>fs.s3a.secret.key</name>\n<value>§</value>",
    "Cookie sent was JSESSIONID=§; theme=dark",
]


@pytest.mark.parametrize("template", LEAKS)
def test_only_the_secret_is_masked(template):
    expected = template.replace("§", MASK)
    assert redact_text(template.replace("§", SECRET)) == expected
    assert redact_text(expected) == expected


@pytest.mark.parametrize(
    "password", ["p@ss", "a/b+c==", "a#b?c", "p@ss/word", "a:b", "12345", "it's", "$ecret"]
)
def test_an_unescaped_password_in_a_url_is_masked_whole(password):
    assert redact_text(f"postgres://app:{password}@db:5432/x") == f"postgres://app:{MASK}@db:5432/x"


@pytest.mark.parametrize(
    "token",
    [
        "gh" + "p_" + "a1" * 18,
        "gh" + "s_123456_" + "eyJhbGciOiJFUzI1NiJ9.eyJpc3MiOiJnaCJ9.a1-_" + "b2" * 40,
        "github" + "_pat_" + "a1" * 20,
        "AK" + "IA" + "A1" * 8,
        "AI" + "za" + "a1" * 18,
        "xo" + "xb-" + "12-ab" * 5,
        "sk" + "_live_" + "a1" * 12,
        "sk" + "-proj-" + "a1" * 20,
        "ey" + "J" + "a1" * 8 + ".eyJ" + "b2" * 8 + "." + "c3" * 8,
        base64.b64encode(f"{BEGIN}\nabc".encode()).decode(),
    ],
)
def test_a_known_token_needs_no_name(token):
    assert redact_text(f"rejected {token} twice") == f"rejected {MASK} twice"


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("no mailbox for <§>", "ada.l+shop@example.com"),
        ("GET /users?email=§&page=2", "ada%40example.org"),
        ("card § declined", "4111 1111 1111 1111"),
        ("charge failed for §", "5555555555554444"),
        ("payout to § failed", "GB82 WEST 1234 5698 7654 32"),
        ('{"account_number": "§", "amount": 1999}', "31926819"),
        ("SMS to § bounced", "+44 7700 900123"),
        ("call § failed", "(415) 555-0134"),
        ("rotate the DB password to §", "swordfish"),
    ],
)
def test_personal_data_is_masked(template, value):
    assert redact_text(template.replace("§", value)) == template.replace("§", MASK)


@pytest.mark.parametrize(
    "name", ["NO_REPLY_PASSWORD", "COSMOS_PRIMARY_KEY", "AZURE_SEARCH_KEY", "PAGERDUTY_ROUTING_KEY"]
)
def test_a_secret_word_counts_anywhere_in_a_name(name):
    assert redact_object({name: SECRET})[0] == {name: MASK}
    assert redact_text(f"{name}={SECRET}") == f"{name}={MASK}"


def test_a_key_that_was_cut_off_is_masked():
    assert redact_text(f"{BEGIN}\n{'Ab1/' * 16}\nexit status 1") == f"{BEGIN}\n{MASK}\nexit status 1"


@pytest.mark.parametrize(
    "text",
    [
        "error: DB_PASSWORD is not set",
        "sh: 1: DB_PASSWORD: parameter not set",
        "DB_PASSWORD: parameter not set",
        "DB_PASSWORD= DB_HOST=db",
        'secret "db" not found',
        "couldn't find key token in ConfigMap shop/web",
        'failed to fetch token: Post "http://auth:8080/token": dial tcp: lookup auth: no such host',
        'error reading secret: secrets "db" is forbidden',
        "open /var/run/secrets/token: no such file or directory",
        "Access denied for user 'app'@'10.0.0.1' (using password: YES)",
        'password authentication failed for user "app"',
        "flag --password is required",
        "missing bearer token",
        "commit " + "4be1c07a" * 5,
        "oci://registry:5000/shop/auth@sha256:" + "ab12" * 16,
        "image: shop/token:v2",
        "http://api:8080/users?at=a@b",
        "ssh://git@example.com:22/shop.git",
        "secret:\n  secretName: db\n  key: host",
        "secret: {secretName: db}",
        "postgres://app:$(DB_PASSWORD)@db/x TOKEN=${TOKEN} --password $PASSWORD",
        "password: {{ .Values.password }}",
        "Authorization: Bearer ${TOKEN}",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: db}\n- value: db\n  name: HOST",
        "- {name: DB_PASSWORD, value: $(OTHER)}",
        "GOOGLE_APPLICATION_CREDENTIALS=/var/secrets/key.json",
        "TOKEN_URL=http://auth/token MAX_TOKENS=4096",
        "automountServiceAccountToken: false",
        "TOKEN_REFRESH=30sec TOKEN_RETRY=3 SECRET_UPSTREAM=vault:8200 ROUTING_KEY=orders.created",
        "SyntaxError: Unexpected token 'export'",
        "at 1767164514000 took 4111111111111112 ns, trace 4bf92f3577b34da6a3ce929d0e0e4736",
        "git@example.com:acme/shop.git postgres://app@db.example.com/x app@acme.iam.gserviceaccount.com",
        "proxy_set_header Authorization $http_authorization;",
    ],
)
def test_what_a_diagnosis_needs_stays(text):
    assert redact_text(text) == text


def looks_secret(name):
    return redact_object({name: "swordfish"})[0] == {name: MASK}


def test_names():
    secret = (
        "DB_PASSWORD PGPASSWORD db.pass apiKey APIKey X-Api-Key STRIPE_KEY SECRET_KEY_BASE "
        "client-secret tls.key GITHUB_TOKEN AWS_SECRET_ACCESS_KEY REDIS_AUTH Authorization PASSWORD_2 "
        "API_TOKEN_PROD secret-key"
    )
    plain = (
        "TOKEN_URL SECRET_NAME PASSWORD_FILE AUTH_SERVICE_HOST MAX_TOKENS CACHE_KEY_PREFIX key PWD "
        "topologyKey imagePullSecrets existingSecret checksum/secret "
        "token-broker secretKeyRef BYPASS AUTHOR KEYCLOAK_URL PUBLIC_KEY"
    )
    assert [name for name in secret.split() if not looks_secret(name)] == []
    assert [name for name in plain.split() if looks_secret(name)] == []


FRAGMENTS = [
    *(
        "password",
        "TOKEN",
        "name: ",
        "value: ",
        "--token",
        "Bearer ",
        "://",
        "@tcp(",
        "kind: Secret",
        "data:",
    ),
    *("API key ", "to ", "<password>", "</a>", "a@b.io", "phone ", "4111111111111111", "api_keys:"),
    *(BEGIN, END, MASK, SECRET, "${X}", "- ", ": ", "\r\n", *"\n \"'\\=:@/?&,;{}[]|#\u2028"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_redaction_is_idempotent_and_keeps_lines(text):
    once = redact_text(text)
    assert redact_text(once) == once
    assert len(once.splitlines()) == len(text.splitlines())


def pod(a, b, c, d):
    container = {
        "env": [
            {"name": "DB_PASSWORD", "value": a},
            {"name": "DB_URL", "value": f"postgres://app:{b}@db/x"},
            {"name": "API_TOKEN", "value": "$(OTHER)"},
            {"name": "API_KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
        ],
        "args": ["--token", c, "--password", "--port", "80"],
        "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": f"Bearer {d}"}]}},
    }
    return {
        "kind": "Pod",
        "metadata": {"name": "web", "labels": {"auth": "oidc"}, "annotations": {"checksum/secret": "ab12"}},
        "spec": {"containers": [container], "volumes": [{"name": "db", "secret": {"secretName": "db"}}]},
    }


def test_an_object_is_copied_with_its_secrets_masked_and_listed():
    original = pod("one", "two", "three", "four")
    original["metadata"]["managedFields"] = [{}]
    original["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = "{}"
    before = copy.deepcopy(original)
    redacted, masked = redact_object(original)
    assert (redacted, masked) == (pod(MASK, MASK, MASK, MASK), ["one", "two", "three", "four"])
    assert original == before
    assert redact_object(redacted) == (redacted, [])


@pytest.mark.parametrize(
    "build",
    [
        lambda x: {"kind": "Secret", "data": {"host": x}, "stringData": {"user": x}},
        lambda x: {"kind": "List", "items": [{"kind": "Secret", "data": {"host": x}}]},
        lambda x: {"kind": "ConfigMap", "data": {"API_KEY": x, "app.ini": f"a=1\ntoken={x}\n", 1: "b"}},
        lambda x: {"kind": "ConfigMap", "binaryData": {"blob": x}},
        lambda x: {"kind": "Event", "message": f"probe of http://app:{x}@web failed"},
        lambda x: {"spec": {"values": {"auth": {"password": x, "username": "app"}, "secrets": {"SMTP": x}}}},
        lambda x: {"spec": {"values": {"password": {"value": x}, "apiKeys": [x], "token": None}}},
    ],
)
@pytest.mark.parametrize("value", [SECRET, 48151623])
def test_any_kind_is_covered(build, value):
    assert redact_object(build(value))[0] == build(MASK)


def test_a_remembered_value_is_masked_unless_it_could_be_an_ordinary_word():
    redactor = Redactor()
    redactor.object(pod(SECRET, "p%40ss-w0rd", "postgres", "short"))
    assert redactor.text(f"login failed with {SECRET}, p@ss-w0rd") == f"login failed with {MASK}, {MASK}"
    assert redactor.text(f"-p{SECRET} {base64.b64encode(SECRET.encode()).decode()}") == f"-p{MASK} {MASK}"
    ordinary = "postgres is short of xp@ss-w0rds"
    assert redactor.text(ordinary) == ordinary


def test_a_secret_is_remembered_decoded_unless_it_names_an_object():
    redactor = Redactor()
    data = {value: base64.b64encode(value.encode()).decode() for value in (SECRET, "shop-db")}
    redactor.object({"kind": "Secret", "data": data})
    redactor.object({"kind": "Service", "metadata": {"name": "shop-db"}})
    assert redactor.text(f"shop-db refused {SECRET}") == f"shop-db refused {MASK}"


def test_the_oldest_value_is_forgotten_first():
    redactor = Redactor(capacity=2)
    redactor.learn(["value-1", "value-2", "value-1", "value-3"])
    assert redactor.text("value-1 value-2 value-3") == f"{MASK} value-2 {MASK}"


def test_threads_share_a_redactor():
    redactor = Redactor()

    def learn_and_mask(number):
        redactor.learn([f"value-{number}"])
        return redactor.text(f"value-{number}")

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(learn_and_mask, range(200))) == {MASK}


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, as on Debian 12, Python matches those wrongly. An atomic group means the same."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert possessive.search("(?:ab?c)*+") and not possessive.search("(?>(?:ab?c)*)")
    sources = Path(warden.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if possessive.search(source.read_text())] == []
