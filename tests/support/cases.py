"""Small states and histories, built in memory, for the pure functions of diagnosis."""

import copy
from datetime import UTC, datetime, timedelta

from warden.comparison.objects import compare
from warden.diagnosis.conclusion import conclude
from warden.diagnosis.findings import Findings
from warden.diagnosis.health.examination import examine
from warden.domain.alerts import Alert
from warden.domain.changes import Change, Commit, Delta, History, apply_all
from warden.domain.evidence import ClusterState, Log, LogLine
from warden.domain.objects import Ref, at, keyed, ref_of

NOW = datetime(2030, 1, 1, 3, tzinfo=UTC)
APP = "spec.template.spec.containers.app"


def ago(**time):
    return (NOW - timedelta(**time)).isoformat()


def obj(kind, name, **fields):
    return keyed(
        {"kind": kind, "metadata": {"name": name, "namespace": "n", **fields.pop("metadata", {})}, **fields}
    )


def deployment(name="web", *, env=None, sidecars=(), **container):
    variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
    app = {"name": "app", "image": f"{name}:1", "env": variables, "resources": {"limits": {"memory": "64Mi"}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [app | container, *sidecars]}}
    return obj("Deployment", name, spec={"replicas": 1, "template": template})


def service(name, port=80, target=8080, app=None):
    ports = [{"name": "http", "port": port, "targetPort": target}]
    return obj("Service", name, spec={"selector": {"app": app or name}, "ports": ports})


def ended(code=1, reason="Error", restarts=3):
    end = {"exitCode": code, "reason": reason, "startedAt": ago(seconds=9), "finishedAt": ago(seconds=8)}
    return {"ready": False, "restartCount": restarts, "state": {"terminated": end}}


def running(*, ready=True):
    return {
        "ready": ready,
        "started": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": ago(minutes=1)}},
    }


def waiting(reason, message=""):
    return {"ready": False, "restartCount": 0, "state": {"waiting": {"reason": reason, "message": message}}}


class Story:
    """Commits, each applied at once, and pods that run whatever was applied when they started."""

    def __init__(self, *objects):
        self.git = {ref_of(each): each for each in objects}
        self.live = dict(self.git)
        self.changes, self.commits, self.logs, self.unread = [], [], {}, {}

    def commit(self, target, fields, *, applied=True, days_ago=0, subject="tidy"):
        """`fields` maps dotted paths to values, where None removes."""
        number = len(self.commits) + 1
        commit = Commit(
            sha=f"{number:x}" * 40,
            author="developer",
            time=NOW - timedelta(days_ago, minutes=10, seconds=-number),
            subject=subject,
        )
        self.commits.insert(0, commit)
        self.also(target, fields, applied=applied)
        return commit

    def also(self, target, fields, *, applied=True):
        """More changes in the last commit."""
        after = apply_all(self.git, self._deltas(target, fields))
        self.changes[:0] = [Change(delta=delta, commit=self.commits[0]) for delta in compare(self.git, after)]
        self.git = after
        if applied:
            self.by_hand(target, fields)

    def by_hand(self, target, fields):
        self.live = apply_all(self.live, self._deltas(target, fields))

    def pod(
        self,
        status,
        *log,
        workload="web",
        event=None,
        probes_failed=1,
        minutes=2,
        others=None,
        was_ready=False,
    ):
        name, born = f"{workload}-{len(self.live)}", {"creationTimestamp": ago(minutes=minutes)}
        template = copy.deepcopy(at(self.live[Ref("n", "Deployment", workload)], "spec", "template"))
        owner = {"controller": True, "kind": "Deployment", "name": workload}
        revision = self._revision(workload, template, born | {"ownerReferences": [owner]})
        ready = {
            "status": str(status["ready"]),
            "lastTransitionTime": ago(minutes=0 if was_ready else minutes),
        }
        if "running" in status["state"] and not status["restartCount"]:
            status = status | {"state": {"running": {"startedAt": ago(minutes=minutes)}}}
        statuses = {container: running() for container in template["spec"]["containers"]} | {"app": status}
        self._add(
            obj(
                "Pod",
                name,
                metadata=born
                | {"ownerReferences": [owner | {"kind": "ReplicaSet", "name": revision}]}
                | {"annotations": at(template, "metadata", "annotations") or {}},
                spec=template["spec"] | {"restartPolicy": "Always"},
                status={
                    "startTime": ago(minutes=minutes),
                    "conditions": {"Ready": ready},
                    "containerStatuses": statuses | (others or {}),
                },
            )
        )
        self.log(name, "app", *log)
        if event:
            about = {"kind": "Pod", "name": name, "fieldPath": "spec.containers{app}"}
            self._add(obj("Event", name, involvedObject=about, message=event, count=probes_failed))
        if status["ready"]:
            # An endpoint need not say which pod it is.
            labels = {"kubernetes.io/service-name": workload}
            self._add(
                obj("EndpointSlice", name, metadata={"labels": labels}, endpoints=[{"addresses": ["x"]}])
            )
        return name

    def gone(self, *, workload="web", minutes=60):
        """The workload ran as it is now, and that pod has since been replaced."""
        name = self.pod(running(), workload=workload, minutes=minutes)
        del self.live[Ref("n", "Pod", name)], self.live[Ref("n", "EndpointSlice", name)]

    def log(self, pod, container, *lines, **fields):
        """A line comes a second after the one before, unless it is a pair of seconds ago and text."""
        timed = (each if isinstance(each, tuple) else (len(lines) - n, each) for n, each in enumerate(lines))
        logged = (
            LogLine(NOW - timedelta(seconds=seconds), text)
            for seconds, text in sorted(timed, key=lambda each: -each[0])
        )
        self.logs[Ref("n", "Pod", pod), container] = Log(lines=tuple(logged), **fields)

    def managed(self, target, manager, *fields, minutes=3):
        """Who last wrote to an object, as `sanitised` leaves it. Only a person's client has fields."""
        kind, _, name = target.rpartition("/")
        entry = {"manager": manager, "time": ago(minutes=minutes)}
        entry |= {"fields": [field.split(".") for field in fields]} if fields else {}
        known = at(self.live[Ref("n", kind or "Deployment", name)], "metadata", "managedFields") or []
        self.by_hand(target, {"metadata.managedFields": [*known, entry]})

    def diagnose(self, workload="web", alert=None, trends=()):
        """As the rules engine would: every suspect, unless there are rivals."""
        findings = self.findings(workload, alert, trends)
        has_rivals = any(each.has_rival for each in findings.suspects.values())
        return conclude(findings, [] if has_rivals else list(findings.suspects))

    def findings(self, workload="web", alert=None, trends=()):
        kind, _, name = workload.rpartition("/")
        subject = Ref("n", kind or "Deployment", name)
        alert = alert and Alert(key="k", status="firing", name=alert, started=NOW - timedelta(seconds=30))
        state = ClusterState(
            namespace="n",
            now=NOW,
            objects=self.live,
            logs=self.logs,
            unread=self.unread,
            has_routes=True,
            has_neighbours=True,
            trends=trends,
        )
        history = History(
            head="0" * 40,
            objects=self.git,
            changes=tuple(self.changes),
            commits=tuple(self.commits),
            is_whole=True,
        )
        return Findings(
            workloads=examine(state, subject, alert), history=history, alert=alert, provenance=self
        )

    def author_of(self, commit, delta):
        return commit

    def revision_before(self, commit):
        return f"{commit.sha}^"

    def place_of(self, ref, words):
        return None

    def _revision(self, workload, template, metadata):
        own = [
            each
            for ref, each in self.live.items()
            if ref.kind == "ReplicaSet" and ref.name.startswith(f"{workload}-")
        ]
        if own and own[-1]["spec"]["template"] == template:
            return own[-1]["metadata"]["name"]
        metadata |= {"annotations": {"deployment.kubernetes.io/revision": str(len(own) + 1)}}
        self._add(
            obj(
                "ReplicaSet",
                name := f"{workload}-r{len(own) + 1}",
                metadata=metadata,
                spec={"template": template},
            )
        )
        return name

    def _add(self, item):
        self.live[ref_of(item)] = item

    @staticmethod
    def _deltas(target, fields):
        kind, _, name = target.rpartition("/")
        ref = Ref("n", kind or "Deployment", name)
        return [
            Delta(ref=ref, path=tuple(filter(None, path.split("."))), old=None, new=keyed(value))
            for path, value in fields.items()
        ]


def fixed(diagnosis):
    """The fields that the fix sets."""
    return {delta.field: delta.new for delta in diagnosis.fix.deltas} if diagnosis.fix else None


def variable(name, value):
    return {f"{APP}.env.{name}": None if value is None else {"name": name, "value": value}}


def every(seconds, line, *, start, end=0):
    """A line at this pace, from `start` seconds ago until `end` seconds ago."""
    return [(moment, line) for moment in range(start, end, -seconds)]


def request(status, path="/orders"):
    return f'192.0.2.1 - - "GET {path} HTTP/1.1" {status} 12'
