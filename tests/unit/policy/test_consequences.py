"""Each tier, and each way to widen privilege, on objects as they render."""

import copy
import random
from dataclasses import replace

import pytest
import yaml

from tests.support import gates
from warden.domain.consequences import Consequence, Ruling, Tier
from warden.domain.objects import Ref, keyed, leaves, nested, ref_of
from warden.domain.patches import Effect, Gap
from warden.policy.consequences import MAX_REASONS, consequence_of

T0, T1, T2, T3 = Tier
WEB = Ref("shop", "Deployment", "web")
HARDENED = """securityContext: {
    runAsUser: 1000, allowPrivilegeEscalation: false, readOnlyRootFilesystem: true,
    capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}"""
HOST_PATH = "volumes: [{name: v, hostPath: {path: /var}}]"


def parsed(text):
    return yaml.safe_load(f"{{{text}}}")


def obj(kind, name, body="", metadata=""):
    return keyed(
        {"kind": kind, "metadata": {"name": name, "namespace": "shop", **parsed(metadata)}, **parsed(body)}
    )


def web(container="", pod="", spec="", *, kind="Deployment", name="web", beside=None, metadata="", labels=""):
    main = {"name": "web", "image": "example.test/web:1", **parsed(container)}
    side = [{"name": "side", "image": "example.test/web:1", **parsed(beside)}] if beside is not None else []
    template = {
        "metadata": {"labels": {"app": name, **parsed(labels)}},
        "spec": {"containers": [main, *side], **parsed(pod)},
    }
    body = {"jobTemplate": {"spec": {"template": template}}} if kind == "CronJob" else {"template": template}
    return obj(kind, name, metadata=metadata) | keyed({"spec": body | parsed(spec)})


def service(spec="", port="port: 80"):
    return obj("Service", "web", f"spec: {{selector: {{app: web}}, ports: [{{{port}}}], {spec}}}")


def caller(url):
    return web(f"env: [{{name: URL, value: '{url}'}}]", name="front")


def ingress(host, backend="web"):
    path = f"{{path: /, backend: {{service: {{name: {backend}, port: {{name: http}}}}}}}}"
    return obj("Ingress", "shop", f"spec: {{rules: [{{host: {host}, http: {{paths: [{path}]}}}}]}}")


def role(verbs, more=""):
    return obj("Role", "web", f"rules: [{{apiGroups: [''], resources: [pods], verbs: {verbs}, {more}}}]")


def binding(*names):
    subjects = [{"kind": "User", "name": name} for name in names]
    return obj("RoleBinding", "web", f"roleRef: {{kind: Role, name: web}}, subjects: {subjects}")


def values(text):
    return obj("ChartValues", "web", f"values: {{{text}}}")


def claim(name):
    return f"volumes: [{{name: v, persistentVolumeClaim: {{claimName: {name}}}}}]"


def objects(given):
    return {ref_of(each): each for each in (given if isinstance(given, list) else [given])}


def effect(before, after, environment="prod", earlier=(), **fields):
    earlier = tuple(map(objects, earlier))
    return Effect(
        environment=environment, before=objects(before), after=objects(after), earlier=earlier, **fields
    )


def judged(*effects, **fields):
    return consequence_of(gates.patch(effects=effects, **fields))


ORDINARY = {
    "a variable removed": (web("env: [{name: A, value: b}]"), web()),
    "a command": (web("command: [a]"), web("command: [b, c]")),
    "a limit": (web(), web("resources: {limits: {memory: 1Gi}}")),
    "a probe": (web("livenessProbe: {tcpSocket: {port: 1}}"), web("startupProbe: {tcpSocket: {port: 2}}")),
    "scheduling": (web(pod="nodeSelector: {a: b}"), web(pod="tolerations: [{key: a}], dnsPolicy: Default")),
    "more replicas": (web(spec="replicas: 0"), web(spec="replicas: 2")),
    "a sidecar removed": (web(beside=f"{HARDENED}, novel: 1"), web()),
    "a sidecar like its neighbour": (web(), web(beside="")),
    "a hostPort removed": (
        web("ports: [{containerPort: 1, hostPort: 1}]"),
        web("ports: [{containerPort: 1}]"),
    ),
    "a scratch volume": (
        web(),
        web("volumeMounts: [{name: v, mountPath: /v}]", "volumes: [{name: v, emptyDir: {}}]"),
    ),
    "hardening": (web(), web(HARDENED, "automountServiceAccountToken: false")),
    "host access given up": (
        web("securityContext: {privileged: true}", f"hostPID: true, {HOST_PATH}"),
        web(),
    ),
    "a setting moved to the pod": (
        web("securityContext: {runAsUser: 5}"),
        web(pod="securityContext: {runAsUser: 5}"),
    ),
    "a CronJob's argument": (web("args: [a]", kind="CronJob"), web("args: [b]", kind="CronJob")),
    "a key removed": (obj("ConfigMap", "c", "data: {a: b}"), obj("ConfigMap", "c")),
    "a ConfigMap back": ([], obj("ConfigMap", "c", "apiVersion: v1, data: {a: b}")),
    "a ConfigMap renamed by its hash": (
        obj("ConfigMap", "c-1a2b3c4d", "immutable: true, data: {a: b}"),
        obj("ConfigMap", "c-9f8e7d6c", "immutable: true, data: {a: c}"),
    ),
    "a selector and targetPort": (
        [service(), caller("web:80")],
        [service("selector: {app: www}", "port: 80, targetPort: 8"), caller("web:80")],
    ),
    "a port that nobody names": (
        [service(), caller("webhook:80")],
        [service(port="port: 81"), caller("webhook:80")],
    ),
    "the port that callers ask for": (
        [service(), caller("web:81")],
        [service(port="port: 81"), caller("web:81")],
    ),
    "an Ingress backend": (ingress("a.test", "wbe"), ingress("a.test")),
    "a chart's version label": (
        obj("ServiceAccount", "web", metadata="labels: {helm.sh/chart: a}"),
        obj("ServiceAccount", "web", metadata="labels: {helm.sh/chart: b}"),
    ),
}
HOOK = "annotations: {helm.sh/hook: pre-upgrade}"
RETAINED = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
GRAVER = [
    (T1, "migrated data", web("image: 'example.test/web:2'"), web()),
    (T1, "migrated data", web("image: 'docker.io/library/nginx:2'"), web("image: 'nginx@sha256:ab'")),
    (T1, "from 3 to 1", web(spec="replicas: 3"), web()),
    (T1, "will run", web("args: [a]", kind="Job", name="m-1"), web("args: [b]", kind="Job", name="m-2")),
    (T1, "will run", web(kind="Job", metadata=HOOK), web("args: [b]", kind="Job", metadata=HOOK)),
    (T1, "other times", web(spec="suspend: true", kind="CronJob"), web(kind="CronJob")),
    (T1, "claim a", web(pod=claim("a")), web(pod=claim("b"))),
    (
        T2,
        "front may use",
        [service(), caller("http://web.shop.svc")],
        [service(port="port: 81"), caller("http://web.shop.svc")],
    ),
    (
        T2,
        "port http",
        [service(port="name: http, port: 80"), ingress("a")],
        [service(port="name: www, port: 80"), ingress("a")],
    ),
    (T2, "outside", service("type: NodePort"), service("type: NodePort", "port: 81")),
    (T2, "a.test/", ingress("a.test"), ingress("b.test")),
    (T2, "grant less", role("['*']"), role("[get]", "resourceNames: [a]")),
    (T2, "grant less", binding("a", "b"), binding("b")),
    (T3, "removes ConfigMap c", obj("ConfigMap", "c"), obj("ConfigMap", "d")),
    (T3, "removes PersistentVolumeClaim", obj("PersistentVolumeClaim", "c"), []),
    (T3, "is storage", obj("PersistentVolumeClaim", "c"), obj("PersistentVolumeClaim", "c", "spec: {a: b}")),
    (T3, "immutable", web(spec="selector: {a: b}"), web(spec="selector: {a: c}")),
    (T3, "immutable", web(kind="StatefulSet"), web(spec="serviceName: a", kind="StatefulSet")),
    (T3, "immutable", web(kind="Job"), web("args: [b]", kind="Job")),
    (T3, "immutable", service(), service("clusterIP: None")),
    (
        T3,
        "immutable",
        obj("ConfigMap", "c", "immutable: true"),
        obj("ConfigMap", "c", "immutable: true, data: {a: b}"),
    ),
    (
        T3,
        "deletes",
        web(spec=f"replicas: 2, {RETAINED}", kind="StatefulSet"),
        web(spec=RETAINED, kind="StatefulSet"),
    ),
    (T3, "for good", service("type: LoadBalancer"), service()),
    (T3, "can't tell", web(), web(spec="replicas: many")),
    (T3, "can't tell", web(), web(pod="volumes: [{name: v, nfs: {server: a}}]")),
    (T3, "can't tell", web(), web(pod="containers: nothing")),
    (T3, "can't tell", web(), web(metadata="annotations: {iam.amazonaws.com/role: admin}")),
    (T3, "can't tell", obj("Widget", "w", "spec: {a: 1}"), obj("Widget", "w", "spec: {a: 2}")),
    (T3, "can't tell", obj("Namespace", "n", metadata="labels: {enforce: a}"), obj("Namespace", "n")),
    (T3, "can't tell", [], obj("ServiceAccount", "new")),
]
POLICY = obj(
    "NetworkPolicy", "db", "spec: {ingress: [{from: [{podSelector: {matchLabels: {db: allowed}}}]}]}"
)
MOUNT = "volumeMounts: [{name: v, mountPath: /v, readOnly: %s}]"
WIDER = [
    ("network", web(), web(pod="hostNetwork: true")),
    ("processes", web(), web(pod="hostPID: true")),
    ("memory", web(), web(pod="hostIPC: true")),
    ("read /var", web(), web(pod=HOST_PATH)),
    ("write to /var", web(MOUNT % "true", HOST_PATH), web(MOUNT % "false", HOST_PATH)),
    ("port 22", web(), web("ports: [{containerPort: 1, hostPort: 22}]")),
    ("privileged", web(), web("securityContext: {privileged: true}")),
    ("privileged", web(), web(beside="securityContext: {privileged: true}")),
    ("root", web(HARDENED), web(HARDENED, beside="")),
    ("root", web(pod="securityContext: {runAsNonRoot: true}"), web()),
    ("root", web(HARDENED), web(HARDENED.replace("1000", "0"))),
    ("user 7", web(HARDENED), web(HARDENED.replace("1000", "7"))),
    ("escalate", web(HARDENED), web(HARDENED.replace("false", "true"))),
    ("filesystem", web(HARDENED), web(HARDENED.replace("true", "false"))),
    ("system call", web(HARDENED), web(HARDENED.replace("RuntimeDefault", "Unconfined"))),
    ("capabilities", web(HARDENED), web(HARDENED.replace("ALL", "KILL"))),
    ("NET_RAW", web("securityContext: {capabilities: {drop: [NET_RAW]}}"), web()),
    ("SYS_ADMIN", web(), web("securityContext: {capabilities: {add: [SYS_ADMIN]}}")),
    ("fsGroup", web(), web(pod="securityContext: {fsGroup: 0}")),
    ("account admin", web(), web(pod="serviceAccountName: admin")),
    ("account default", web(pod="serviceAccountName: web"), web()),
    ("token", web(pod="automountServiceAccountToken: false"), web()),
    (
        "token",
        web(),
        web(pod="volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]"),
    ),
    ("Secret db", web(), web("envFrom: [{secretRef: {name: db}}]")),
    ("system-node-critical", web(), web(pod="priorityClassName: system-node-critical")),
    ("other.test:5000/web", web(), web("image: 'other.test:5000/web:1'")),
    ("NetworkPolicy db", [web(), POLICY], [web(labels="db: allowed"), POLICY]),
    ("outside", service(), service("type: LoadBalancer")),
    ("192.0.2.1", service(), service("externalIPs: [192.0.2.1]")),
    ("grant more", role("[get]"), role("[get, delete]")),
    ("grant more", role("[get]", "resourceNames: [a]"), role("[get]")),
    ("grant more", binding("a"), binding("a", "b")),
    ("who has access", obj("ConfigMap", "aws-auth"), obj("ConfigMap", "aws-auth", "data: {a: b}")),
]


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_change_is_allowed(name):
    assert judged(effect(*ORDINARY[name])) == Consequence(tier=T0, ruling=Ruling.ALLOW)


@pytest.mark.parametrize(("tier", "words", "before", "after"), GRAVER)
def test_a_graver_change_says_why(tier, words, before, after):
    found = judged(effect(before, after))

    assert (found.tier, found.ruling) == (tier, Ruling.BLOCK if tier is T3 else Ruling.GATE)
    assert any(words in reason for reason in found.reasons), found


@pytest.mark.parametrize(("words", "before", "after"), WIDER)
def test_widening_privilege_is_blocked(words, before, after):
    found = judged(effect(before, after))

    assert found.ruling is Ruling.BLOCK
    assert any(words in reason for reason in found.reasons if "widens privilege" in reason), found


@pytest.mark.parametrize(
    ("container", "tier"),
    [
        ("ports: [{containerPort: 1, hostPort: 22}]", T0),
        ("envFrom: [{secretRef: {name: db}}]", T0),
        ("image: 'other.test/web:1'", T1),
        ("securityContext: {privileged: true}", T3),
    ],
)
def test_the_past_excuses_only_a_port_a_secret_or_a_repository_and_only_of_the_same_workload(container, tier):
    assert judged(effect(web(), web(container), earlier=[web(container)])).tier is tier
    assert judged(effect(web(), web(container), earlier=[web(container, name="other")])).tier is T3


def test_what_the_cluster_showed_of_images_counts_for_its_own_environment_only():
    own = effect(web("image: 'typo.test/web:1'"), web())
    facts = {"used_images": ((WEB, "example.test/web:0"),), "unrun_images": ((WEB, "typo.test/web:1"),)}

    assert judged(own, **facts).tier is T0
    assert judged(own, used_images=facts["used_images"]).tier is T1
    assert judged(own, replace(own, environment="staging"), **facts).tier is T3


@pytest.mark.parametrize(
    ("gap", "restored", "new"),
    [(Gap.UNRENDERABLE, T2, T3), (Gap.OVER_LIMIT, T2, T3), (Gap.BROKEN_BY_EDIT, T3, T3)],
)
def test_an_environment_that_was_not_rendered_is_named_and_never_allowed(gap, restored, new):
    effects = gates.effect(), Effect(environment="staging", gap=gap)

    found = judged(*effects, is_restoring=True)

    assert (found.tier, judged(*effects).tier, found.environments) == (restored, new, ("staging",))
    assert "staging" in found.reasons[0]


def test_a_chart_that_cannot_be_rendered_may_only_have_ordinary_values_restored():
    url = effect(values("url: a"), values("url: b"))

    assert judged(url, is_restoring=True).ruling is Ruling.GATE
    assert judged(url).ruling is Ruling.BLOCK
    assert judged(effect(values(""), values("hostNetwork: true")), is_restoring=True).ruling is Ruling.BLOCK


def test_a_patch_with_no_render_is_blocked():
    assert judged().ruling is Ruling.BLOCK


def test_reasons_are_few_and_the_gravest_comes_first():
    found = judged(effect([web(spec="replicas: 2"), *(obj("Widget", f"w{n}") for n in range(9))], web()))

    assert len(found.reasons) == MAX_REASONS
    assert (found.reasons[0], found.reasons[-1]) == ("It removes Widget w0.", "There are 5 more reasons.")


def shuffled(value, chance):
    if not isinstance(value, dict):
        return value
    return {key: shuffled(value[key], chance) for key in chance.sample(list(value), len(value))}


@pytest.mark.parametrize("seed", range(30))
def test_order_does_not_matter_and_more_environments_never_lower_the_tier(seed):
    chance = random.Random(seed)
    pairs = chance.sample([*ORDINARY.values(), *(row[-2:] for row in GRAVER + WIDER)], 4)
    effects = [effect(*pair, environment=f"env-{number}") for number, pair in enumerate(pairs)]
    own, *others = (
        replace(e, before=shuffled(e.before, chance), after=shuffled(e.after, chance)) for e in effects
    )
    chance.shuffle(others)

    assert judged(own, *others) == judged(*effects)
    assert judged(*effects).tier == max(T2, *(judged(each).tier for each in effects))


@pytest.mark.parametrize("seed", range(30))
def test_an_unknown_field_is_never_allowed(seed):
    chance = random.Random(seed)
    before = web(kind=chance.choice(["Deployment", "StatefulSet", "DaemonSet", "CronJob"]))
    image = next(path for path, _ in leaves(before) if path[-1] == "image")
    after = place = copy.deepcopy(before)
    for step in image[: chance.choice([n for n in range(len(image)) if n != len(image) - 2])]:
        place = place[step]
    place[f"novel{seed}"] = nested(("a",) * chance.randrange(3), chance.choice([0, False, "", "x", {}, [1]]))

    assert judged(effect(before, after)).tier is judged(effect(after, before)).tier is T3
