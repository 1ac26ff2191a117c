"""Reads GitHub's and Gitea's workflows into jobs: when each runs, what it runs, and what it is given."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from warden.common.text import decode
from warden.domain.errors import OverLimit, RenderError
from warden.domain.objects import Object, at, list_at, mapping_at
from warden.gitops.git.tree import Tree
from warden.gitops.render.documents import first_in

_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")
EVERY_SECRET = "EVERY SECRET"  # of a job that works out a secret's name as it runs
_MAX_CALL_DEPTH = 4
_MAX_SCRIPTS = 50
_DEPLOYS = re.compile(
    r"\b(kubectl|oc)\b.{0,200}[ \t](apply|create|replace|patch|delete|scale|set|rollout)\b"
    r"|\bhelm\b.{0,200}[ \t](install|upgrade|rollback)\b|\bhelmfile\b.{0,200}[ \t](apply|sync)\b"
    r"|\bflux\s+(reconcile|push|bootstrap)\b|\bargocd\s+app\s+(sync|set|create)\b"
    r"|\b(skaffold\s+(run|deploy)|kapp\s+deploy|(terraform|tofu|tk)\s+apply|pulumi\s+up)\b"
    r"|^uses \S*(k8s-deploy|gke-deploy|helm-deploy|deploy-to-k)",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class Job:
    file: str
    name: str
    title: str  # what its check is called
    triggers: Object  # each event, with its filters
    conditions: tuple[str, ...]  # its own `if`, and its callers'
    is_gated: bool  # a step, or a job that it needs, has an `if`
    steps: list[Any]
    folder: str  # where its commands run
    commands: str  # with those of the repository's scripts that they name
    environments: tuple[str, ...]
    secrets: tuple[str, ...]
    has_identity: bool  # it can ask for an OIDC token
    is_opaque: bool  # it runs on the user's own machine, or is another repository's workflow

    def __str__(self) -> str:
        return f"Job {self.name} of {self.file}"

    def reports(self, check: str) -> bool:
        """GitHub puts a calling job's name before the title, and a matrix's values after it."""
        return bool(re.fullmatch(rf"(.* / )?{re.escape(self.title)}( \(.*\))?", check))

    @property
    def deploys(self) -> bool:
        # A dry run is often piped into a real one.
        parts = re.split(r"([|;&\n])", self.commands)
        return bool(_DEPLOYS.search("".join(e for e in parts if not re.search(r"--dry-run[= ]client", e))))

    @property
    def rehearses(self) -> bool:
        """Then its credential is the sandbox's, since `warden rehearse` refuses any other cluster."""
        return "warden rehearse" in self.commands and "--lab" not in self.commands

    @property
    def may_hold_a_cluster(self) -> bool:
        is_named = any(map(may_open_a_cluster, self.secrets))
        return (is_named or bool(self.environments) or self.has_identity) and not self.rehearses

    @property
    def is_trusted(self) -> bool:
        return bool(self.environments or self.secrets or self.has_identity or self.is_opaque)


class _Callers(NamedTuple):
    """What a job takes from those that call its workflow."""

    depth: int = 0
    conditions: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()  # which it knows by other names
    has_identity: bool = False


def may_open_a_cluster(secret: str) -> bool:
    return secret == EVERY_SECRET or bool(re.search(r"KUBE|K8S|CLUSTER", secret))


def read_jobs(tree: Tree) -> tuple[list[Job], list[RenderError]]:
    jobs: list[Job] = []
    unread = []
    for path in (each for folder in _FOLDERS for each in tree.children(folder)):
        try:
            if path.endswith((".yml", ".yaml")):
                jobs += _jobs(tree, path, _triggers(at(first_in(tree, path), "on")), _Callers())
        except RenderError as error:
            unread.append(error)
    return jobs, unread


def _triggers(given: Any) -> Object:
    return given if isinstance(given, dict) else dict.fromkeys(map(str, as_list(given)))


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return given if isinstance(given, list) else [given]


def _jobs(tree: Tree, path: str, triggers: Object, callers: _Callers) -> Iterator[Job]:
    workflow = first_in(tree, path)
    if not mapping_at(workflow, "jobs") or callers.depth > _MAX_CALL_DEPTH:
        raise RenderError(f"{path} has no jobs, or is called through too many workflows. Correct it.")
    for name, job in workflow["jobs"].items():
        conditions = (*callers.conditions, *map(str, as_list(at(job, "if"))))
        called, steps = str(at(job, "uses") or ""), list_at(job, "steps")
        secrets = tuple(sorted({*callers.secrets, *_secrets(json.dumps([job, workflow.get("env")]))}))
        permissions = at(job, "permissions") or workflow.get("permissions")
        asks_for_identity = permissions == "write-all" or at(permissions, "id-token") == "write"
        has_identity = asks_for_identity if permissions else callers.has_identity
        if called.startswith("./"):
            inherited = _Callers(callers.depth + 1, conditions, secrets, has_identity)
            yield from _jobs(tree, called[2:], triggers, inherited)
            continue
        needed = (at(workflow, "jobs", str(each)) for each in as_list(at(job, "needs")))
        default = ("defaults", "run", "working-directory")
        folder = str(at(job, *default) or at(workflow, *default) or "")
        runners = as_list(at(job, "runs-on"))
        yield Job(
            file=path,
            name=str(name),
            title=str(at(job, "name") or name),
            triggers=triggers,
            conditions=conditions,
            is_gated=any(at(each, "if") is not None for each in (*steps, *needed)),
            steps=steps,
            folder=folder,
            commands=_commands(tree, steps, folder),
            environments=_environments(job),
            secrets=secrets,
            has_identity=has_identity,
            is_opaque=bool(called) or not all(re.match(r"ubuntu-|windows-|macos-", str(r)) for r in runners),
        )


def _secrets(text: str) -> set[str]:
    names = {each.upper() for each in re.findall(r"(?i)\bsecrets(?:\.|\[')([\w-]+)", text)}
    if re.search(r"(?i)\bsecrets\[[^']|toJSON\(secrets", text):
        names.add(EVERY_SECRET)
    return names - {"GITHUB_TOKEN", "GITEA_TOKEN"}


def _environments(job: Any) -> tuple[str, ...]:
    name = str(at(job, "environment", "name") or at(job, "environment") or "")
    if variable := re.search(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}", name):
        matrix = at(job, "strategy", "matrix")
        included = (at(each, variable[1]) for each in list_at(matrix, "include"))
        if values := [*list_at(matrix, variable[1]), *filter(None, included)]:
            return tuple(name.replace(variable[0], str(value)) for value in values)
    return (name,) if name else ()


def _commands(tree: Tree, steps: list[Any], folder: str) -> str:
    """The text of the steps' commands, and of every script in the repository that they name."""
    texts = [f"uses {at(step, 'uses')}" if at(step, "uses") else str(at(step, "run") or "") for step in steps]
    folders = {"", folder, *(str(at(step, "working-directory") or "") for step in steps)}
    read: set[str] = set()
    for index, text in enumerate(texts):  # which also reaches the scripts that are appended below
        texts[index] = re.sub(r"(?m)^\s*#.*", "", text).replace("\\\n", " ")
        for path in sorted(set(_scripts(tree, texts[index], folders)) - read):
            read.add(path)
            folders.add(posixpath.dirname(path))
            texts.append(decode(tree.read(path)))
        if len(read) > _MAX_SCRIPTS:
            raise OverLimit(f"A job runs over {_MAX_SCRIPTS} scripts. Read them by hand.")
    return "\n".join(texts)


def _scripts(tree: Tree, text: str, folders: set[str]) -> Iterator[str]:
    names = [
        f"{each}/action.{end}" for each in re.findall(r"uses:? \./(\S+)", text) for end in ("yml", "yaml")
    ]
    for word in set(re.findall(r"[\w./-]+", text)):
        if word.endswith((".sh", ".bash", ".py", ".js")) or word.startswith(("./", "scripts/", "bin/")):
            names += [word.lstrip("/"), word.partition("/")[2]]  # a checkout may have a folder of its own
    paths = {posixpath.normpath(posixpath.join(folder, name)) for name in names for folder in folders}
    is_manifest = re.compile(r"(?<!action)\.ya?ml$").search
    return (
        path
        for path in paths
        if not path.startswith(("/", "..")) and not is_manifest(path) and tree.is_file(path)
    )
