"""Checks whether a workflow can deploy, or run with the base branch's secrets, code that nobody merged.

For example, a job on `pull_request_target` that checks out the pull request's head runs its author's code
with those secrets. A condition that can't be evaluated here is reported as unchecked.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from warden.common.text import some
from warden.domain.errors import RenderError
from warden.domain.objects import at
from warden.setup.doctor.checks import Finding, failed, of_error, passed, unchecked
from warden.setup.doctor.workflows import Job, as_list

# These run with the default branch's ref and secrets, on behalf of somebody's commit or words.
_ON_BEHALF = (
    *("pull_request_target", "workflow_run", "check_run", "check_suite", "status", "delete", "fork"),
    *("issue_comment", "issues", "discussion", "discussion_comment", "label", "milestone", "gollum"),
)
_ON_THE_DEFAULT = ("schedule", "repository_dispatch")
_NOT_OPEN = ("workflow_call", *_ON_THE_DEFAULT, *_ON_BEHALF)
_OWN_REF = re.compile(r"\$\{\{\s*github\.(sha|ref)\s*\}\}")
_TARGET = re.compile(r"\$\{\{\s*github\.(base_ref|event\.pull_request\.base\.(sha|ref))\s*\}\}")
_FORK = re.compile(r"\$\{\{[^}]*\bhead[._]repo[^}]*\}\}")
_SWITCHES = re.compile(r"\bgh pr checkout\b|\bgit\s+(checkout|switch|merge|pull|reset|worktree)\s")
_EXPRESSION = re.compile(r"\$\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)
_AUTHORS_TEXT = re.compile(
    r"(head_ref|head_branch|head\.(ref|label)|head[._]repo\w*\.default_branch|event\.ref|client_payload"
    r"|\.(title|display_title|body|message|description|email|page_name)"
    r"|(author|committer|label|(labels|branches)\S*)\.name)\b|toJSON\(\s*github(\.event[\w.]*)?\s*\)",
    re.IGNORECASE,
)
_PASSED_ON = re.compile(r"(?<![\w.-])(env|inputs)\.|\.outputs\b", re.IGNORECASE)


def workflows(
    jobs: Sequence[Job], unread: Sequence[RenderError], base: str, default_branch: str | None
) -> Iterator[Finding]:
    yield from (of_error(error, "unchecked") for error in unread)
    guarded = {name.casefold() for job in jobs if job.deploys for name in job.environments}
    for job in jobs:
        yield from _unmerged(job, base)
        if default_branch != base:
            yield from _on_the_default(job, base)
        for event in (each for each in _ON_BEHALF if each in job.triggers):
            yield from _on_behalf(job, event, base, guarded)
        if "repository_dispatch" in job.triggers:
            yield from _dispatched(job)
    deploying = [job.name for job in jobs if job.deploys]
    if not jobs:
        yield passed("The repository has no workflows.")
    elif deploying:
        yield passed(f"Only {base} starts a job that deploys ({some(deploying)}), and none trusts a head.")
    else:
        yield passed("No job names a command that deploys, and none for unmerged code holds a credential.")


def _unmerged(job: Job, base: str) -> Iterator[Finding]:
    if job.deploys and (refs := [ref for ref, _ in _checkouts(job) if not _is_base(job, ref, base)]):
        yield unchecked(
            f"{job} deploys, and checks out {some(refs)}.", f"Check that this is always on {base}."
        )
    events = list(_open_events(job, base))
    if not events or _is_pinned(job, base):
        return
    if job.deploys and not (job.conditions or job.is_gated):
        yield failed(
            f"{job} deploys on {some(events)}.",
            f"Run it only on a push to {base}, in an environment that admits only {base}.",
        )
    elif job.deploys:
        yield unchecked(
            f"{job} deploys on {some(events)}, unless a condition that Warden can't evaluate stops it.",
            f"Check it, or give the job `if: github.ref == 'refs/heads/{base}'`.",
        )
    elif job.is_trusted:
        held = (
            some([*job.secrets, *job.environments]) or "an identity, or a runner or workflow from elsewhere"
        )
        yield unchecked(
            f"{job} runs on {some(events)} with {held}.", "Check that this can't reach the cluster."
        )


def _on_the_default(job: Job, base: str) -> Iterator[Finding]:
    events = [each for each in _ON_THE_DEFAULT if each in job.triggers]
    if job.deploys and events and not _is_pinned(job, base):
        yield unchecked(
            f"{job} deploys on {some(events)}, from the default branch, which isn't known to be {base}.",
            f"Give the job `if: github.ref == 'refs/heads/{base}'`, or check which branch it deploys.",
        )


def _dispatched(job: Job) -> Iterator[Finding]:
    yield from _pasted(job, "repository_dispatch")
    if job.deploys or job.is_trusted:
        yield unchecked(
            f"{job} runs on repository_dispatch, which any token that can push may send, the bot's too.",
            "Check that the payload can't choose what it runs or deploys.",
        )


def _open_events(job: Job, base: str) -> Iterator[str]:
    """The events on which the job runs code from somewhere other than the base branch."""
    for event, filters in job.triggers.items():
        if event == "push":
            branches = [str(each) for each in as_list(at(filters, "branches"))]
            has_tags = at(filters, "tags") or at(filters, "tags-ignore")
            if has_tags or not (branches or at(filters, "branches-ignore")):
                yield "a tag"
            if others := [each for each in branches if each != base and not each.startswith("!")]:
                yield f"a push to {some(others)}"
            if not branches and (at(filters, "branches-ignore") or not has_tags):
                yield "a push to any branch"
        elif event == "workflow_dispatch":
            # The environment of a job that deploys decides this, and has a check of its own.
            if not (job.deploys and job.environments):
                yield "a manual run of any branch"
        elif event not in _NOT_OPEN:
            yield str(event)


def _is_pinned(job: Job, base: str) -> bool:
    """Whether the job's `if` surely limits it to the base branch."""
    # Anything beside a ${{ }}, even a space, makes the condition a string, which is always true.
    sound = (each for each in job.conditions if "${{" not in each or _EXPRESSION.fullmatch(each))
    plain = (re.sub(r"\s|\$\{\{|\}\}", "", each) for each in sound)
    terms = (term for each in plain if not re.search(r"\|\||!\(", each) for term in each.split("&&"))
    return f"github.ref=='refs/heads/{base}'" in terms


def _is_base(job: Job, ref: str, base: str) -> bool:
    if _TARGET.fullmatch(ref):  # a pull request may target any branch, one of the bot's own too
        return "pull_request_target" not in job.triggers or _is_only_for(job, "pull_request_target", base)
    return ref.removeprefix("refs/heads/") == base or bool(_OWN_REF.fullmatch(ref))


def _is_only_for(job: Job, event: str, branch: str) -> bool:
    return as_list(at(job.triggers, event, "branches")) == [branch]


def _is_checkout(step: Any) -> bool:
    return "/checkout@" in str(at(step, "uses"))


def _checkouts(job: Job) -> Iterator[tuple[str, str]]:
    """Each ref that is asked for by name, with its folder."""
    for step in job.steps:
        # A fork's branch is no base, whatever it is called.
        fork = next(iter(_FORK.findall(str(at(step, "with", "repository")))), None)
        if _is_checkout(step) and (ref := fork or at(step, "with", "ref")):
            yield str(ref), posixpath.normpath(str(at(step, "with", "path") or "."))


def _on_behalf(job: Job, event: str, base: str, guarded: set[str]) -> Iterator[Finding]:
    yield from _pasted(job, event)
    if event == "workflow_run" and _is_only_for(job, event, base):
        if job.deploys or job.is_trusted:
            how = f"Check that its `if` requires a push, since a fork's branch may be called {base} too."
            yield unchecked(f"{job} follows another workflow's run on {base}.", how)
        return
    heads = [folder for ref, folder in _checkouts(job) if not _is_base(job, ref, base)]
    scripts = "\n".join(str(at(step, "run") or "") for step in job.steps)
    as_data = "Run only the base branch's scripts, and give them the head as data, in a folder of its own."
    if any(_runs_from(job, step, folder) for step in job.steps for folder in heads):
        yield failed(f"{job} runs the head's code on {event}, with the trust of {base}.", as_data)
    elif "." in heads and (actions := [at(step, "uses") for step in job.steps if not _is_checkout(step)]):
        yield unchecked(f"{job} gives the head to {some(actions)} on {event}, which may run it.", as_data)
    elif _SWITCHES.search(scripts):
        yield unchecked(f"{job} changes its checkout on {event}, perhaps to the head.", as_data)
    if job.deploys or guarded & {name.casefold() for name in job.environments}:
        what = f"{job} deploys, or has the applier's environment, on {event}, which counts as {base}."
        remedy = f"Give the applier's environment only to a job that runs on a push to {base}."
        yield unchecked(what, remedy) if job.conditions and not heads else failed(what, remedy)
    elif job.is_trusted and not job.rehearses:
        yield unchecked(f"{job} holds a credential on {event}.", "Check that it can't reach the cluster.")


def _pasted(job: Job, event: str) -> Iterator[Finding]:
    """Checks for script injection: an expression, such as a pull request's title, pasted into a script."""
    scripts = "\n".join(str(at(step, "run") or at(step, "with", "script") or "") for step in job.steps)
    dotted = [re.sub(r"\['([\w-]+)'\]", r".\1", each) for each in _EXPRESSION.findall(scripts)]
    if any(map(_AUTHORS_TEXT.search, dotted)):
        yield failed(f"{job} pastes an author's text into a script on {event}.", "Pass it through `env`.")
    elif indirect := [each.strip() for each in dotted if _PASSED_ON.search(each)]:
        yield unchecked(
            f"{job} pastes {some(indirect)} into a script on {event}, and that may hold an author's text.",
            "Pass it through `env`, and read it there as a shell variable.",
        )


def _runs_from(job: Job, step: Any, folder: str) -> bool:
    script, action = str(at(step, "run") or ""), str(at(step, "uses") or "")
    if folder == ".":
        return bool(script) or action.startswith("./")
    place = posixpath.normpath(str(at(step, "working-directory") or job.folder or "."))
    inside = rf"""["']?(\S*/)?{re.escape(folder)}(/|["'\s;]|$)"""
    programs = r"bash|sh|source|\.|python3?|node|ruby|perl|cd|pushd|exec|then|do|-C|--prefix|install"
    starts = rf"(^|[;&|(]|(?<![\w.-])({programs})(\s+-\S+)*\s)"
    return (
        bool(script and f"{place}/".startswith(f"{folder}/"))
        or f"{action}/".startswith(f"./{folder}/")
        or any(re.search(rf"{starts}\s*{inside}", line.strip()) for line in script.splitlines())
    )
