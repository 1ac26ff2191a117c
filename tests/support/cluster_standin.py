"""A stand-in for the few paths of an API server that Warden reads, serving a shop from `scenes`."""

import re
from contextlib import contextmanager
from socketserver import TCPServer
from unittest.mock import patch

import yaml

from tests.support.forge_http import Response, json_response, serve
from warden.cluster.protocol import RESOURCES

TOKEN = "reader-credential"
_KINDS = {resource: kind for kind, (_, resource) in RESOURCES.items()}
_PATH = re.compile(r"/(?:api|apis/[^/]+)/v\d\w*(?:/namespaces/([^/]+))?/([a-z]+)(?:/([^/]+))?(/log|/scale)?")


def kubeconfig(folder, server, user=None):
    document = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": server} if server else {}}],
        "users": [{"name": "test", "user": user or {"token": TOKEN}}],
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(document))
    return folder / "kubeconfig"


class ClusterStandIn:
    def __init__(self, shop):
        self.url = self.kubeconfig = None
        self.requests = []
        self.page_size = 500
        self.rights = set()  # pairs of verb and resource, beyond a reader's
        self.answers = {}  # a Response, or a function that gives one, by the end of a path
        self._shop = shop

    @classmethod
    @contextmanager
    def serving(cls, shop):
        standin = cls(shop)
        # Reads come eight at a time, and one that finds the usual queue of five full waits a second.
        with patch.object(TCPServer, "request_queue_size", 64), serve(standin._respond) as standin.url:
            standin.kubeconfig = kubeconfig(shop.repo.parent, standin.url)
            yield standin

    def _respond(self, request):
        self.requests.append(request)
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Response(401)
        for end, answer in self.answers.items():
            if request.path.endswith(end):
                return answer(request) if callable(answer) else answer
        namespace, resource, name, part = _PATH.fullmatch(request.path).groups()
        if resource == "selfsubjectaccessreviews":
            asked = request.json["spec"]["resourceAttributes"]
            return json_response(
                201, {"status": {"allowed": (asked["verb"], asked["resource"]) in self.rights}}
            )
        if resource == "selfsubjectrulesreviews":
            rules = [{"verbs": [verb], "apiGroups": ["*"], "resources": [name]} for verb, name in self.rights]
            return json_response(201, {"status": {"resourceRules": rules, "incomplete": False}})
        if part == "/log":
            return self._log(name, request.query)
        found = [
            obj
            for obj in self._shop.objects
            if (obj["kind"], obj["metadata"].get("namespace")) == (_KINDS[resource], namespace)
            and name in (None, obj["metadata"]["name"])
        ]
        if name:
            return json_response(200, found[0]) if found else Response(404)
        return self._page(found, request.query)

    def _page(self, found, query):
        wanted = dict(pair.split("=") for pair in query.get("labelSelector", "").split(",") if pair)
        found = [obj for obj in found if wanted.items() <= obj["metadata"].get("labels", {}).items()]
        start = int(query.get("continue", 0))
        end = start + min(self.page_size, int(query["limit"]))
        # A list's items come without their kind.
        items = [{key: value for key, value in obj.items() if key != "kind"} for obj in found[start:end]]
        return json_response(200, {"items": items, "metadata": {"continue": str(end) * (end < len(found))}})

    def _log(self, pod, query):
        run = "previous" if query.get("previous") == "true" else "current"
        lines = self._shop.logs.get(f"{pod}/{query['container']}/{run}", [])
        timed = [f"2026-03-10T03:08:00.{n:06}789Z {line}\n" for n, line in enumerate(lines)]
        text = "".join(timed[-int(query.get("tailLines", 0)) :])
        return Response(200, text.encode(errors="surrogateescape")[: int(query["limitBytes"])])
