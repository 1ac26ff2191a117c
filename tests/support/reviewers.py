"""Scripted models for the recorded cases: one that is told the answer, and one that answers at random."""

import json
import random
import re

from warden.agents.engines.rules import PLAYBOOKS
from warden.diagnosis.review import OUTSIDE_CAUSES

_RULES = PLAYBOOKS["diagnostician"]


def _words(text):
    return set(re.findall(r"\w+(?:\.\d+)*", text))


def _changes(pack):
    return {each["id"]: each for each in pack["suspects"]} | pack.get("other_changes", {})


def _naming(keys):
    if keys[0].startswith("c"):
        return {"suspects": [], "hypothesis": keys[0]}
    return {"suspects": [key for key in keys if key.startswith("s")]}


def knowing(history):
    """Names the changes of a guilty commit that read most like the case's own fix."""
    rows = history.diff(history.case.reference_fix).splitlines()
    removed, added = (
        _words(" ".join(row for row in rows if row.startswith(sign) and not row.startswith(sign * 3)))
        for sign in "-+"
    )

    def playbook(request, results):
        if "report_diagnosis" in results:
            return _RULES(request, {"inspect_workload": results["inspect_workload"]})
        likeness = {
            key: len(_words(each["change"].partition(": ")[2]) & (removed ^ added))
            for key, each in _changes(results["inspect_workload"]).items()
            if each["commit"] and any(sha.startswith(each["commit"]) for sha in history.culprits)
        }
        if not likeness:
            return _RULES(request, results)
        best = [key for key, shared in likeness.items() if shared == max(likeness.values())]
        return [("report_diagnosis", _naming(best) | {"evidence": ["e1"]})]

    return playbook


def random_report(pack, rng):
    """Mostly well formed, since a report that is refused shows little."""
    suspects, others = [each["id"] for each in pack["suspects"]], list(pack.get("other_changes", {}))
    claims = [{"veto": True}, {"outside": rng.choice(list(OUTSIDE_CAUSES))}, {}, {"suspects": ["s99"]}]
    if suspects:
        claims += [{"suspects": rng.sample(suspects, rng.randint(1, len(suspects)))} for _ in range(4)]
    claims += [{"hypothesis": key} for key in rng.sample(others, min(len(others), 4))]
    shown = re.findall(r'"(e\d+)":', json.dumps(pack))
    return {"suspects": [], "evidence": rng.sample(shown, min(len(shown), 2))} | rng.choice(claims)


def at_random(seed):
    rng = random.Random(seed)
    return lambda request, results: [("report_diagnosis", random_report(results["inspect_workload"], rng))]
