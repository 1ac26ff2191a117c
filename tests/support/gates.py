"""A gate with the shipped rules, and patches to put before it."""

from dataclasses import replace
from pathlib import Path

from tests.support.storage import ledger_at
from warden.common.bundled import bundled
from warden.domain.changes import Delta
from warden.domain.incidents import Usage
from warden.domain.objects import Ref
from warden.domain.patches import Effect, FileChange, Patch, Undo
from warden.policy.diffs import Limits
from warden.policy.gate import Gate
from warden.policy.manifests import load_manifests
from warden.policy.rules import Rules

WEB = {"workload": "shop/Deployment/web"}
MANIFESTS = load_manifests(bundled("manifests"))


def rules(**budgets):
    manifests = {
        name: each.model_copy(update={"budgets": each.budgets.model_copy(update=budgets)})
        for name, each in MANIFESTS.items()
    }
    return Rules(manifests, Limits())


def new_ledger():
    return ledger_at(Path(":memory:"))


def gate(
    *, ledger=None, is_halted=lambda: False, patches=(), confirm_write=lambda _: None, spent=0, **budgets
):
    return Gate(
        rules(**budgets),
        ledger or new_ledger(),
        incident="incident",
        is_halted=is_halted,
        namespaces=["shop"],
        patches={each.id: each for each in patches},
        confirm_write=confirm_write,
        spent=lambda: Usage(tokens=spent),
    )


def change(path="k8s/web.yaml", before=b"a: 1\n", after=b"a: 2\n", mode="100644"):
    return FileChange(path=path, mode=mode, before=before, after=after)


def effect(environment="prod", old=1, new=2):
    """A change in the number of replicas."""
    ref = Ref("shop", "Deployment", "web")
    before, after = ({ref: {"kind": ref.kind, "spec": {"replicas": count}}} for count in (old, new))
    return Effect(environment=environment, before=before, after=after)


def patch(*files, kind="Deployment", name="web", **fields):
    files = files or (change(),)
    made = Patch(
        base_commit="0" * 40,
        files=files,
        deltas=(Delta(ref=Ref("shop", kind, name), path=("spec", "replicas"), old=1, new=2),),
        rendered_files=frozenset(file.path for file in files),
        secret_files=frozenset(),
        effects=(effect(),),
        undo=Undo(
            diff="-a: 2\n+a: 1\n", readable_diff="-a: 2\n+a: 1\n", original_digest="d", undone_digest="d"
        ),
    )
    return replace(made, **fields)


def copy_manifests(folder, agent=None, old="", new=""):
    """The shipped manifests, with one edit."""
    folder.mkdir(exist_ok=True)
    for name in MANIFESTS:
        text = (bundled("manifests") / f"{name}.yaml").read_text()
        assert name != agent or old in text
        (folder / f"{name}.yaml").write_text(text.replace(old, new, 1) if name == agent else text)
    return folder
