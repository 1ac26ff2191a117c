"""A regular expression for the names of a workload's pods, past ones included.

Series carry a pod's name but not its owner, and `web-.*` would also match the pods of `web-admin`. So the
pattern follows exactly how each controller names its pods.
"""

import re

from warden.domain.objects import Ref

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]{5}"
_HASH = "[4-9bcdf]"  # a template's hash is a decimal number, with each digit replaced by one of these
_LONGEST_STEM = 58  # the API server cuts a generated name here, before it adds the random part
_INDEX = "([0-9]+-)?"  # of an indexed Job
_AFTER_THE_NAME = {
    **dict.fromkeys(("Deployment", "Rollout"), f"{_HASH}{{6,10}}-{_RANDOM}"),
    "StatefulSet": "[0-9]+",
    "DaemonSet": _RANDOM,
    "Job": f"{_INDEX}{_RANDOM}",
    "CronJob": f"[0-9]+-{_INDEX}{_RANDOM}",
}
_CUT_SHORT = {"Deployment": _HASH, "Rollout": _HASH, "CronJob": "[0-9]"}


def pod_pattern(workload: Ref) -> str:
    if workload.kind not in _AFTER_THE_NAME:
        return re.escape(workload.name)
    stem, ending = f"{workload.name}-", _AFTER_THE_NAME[workload.kind]
    room = _LONGEST_STEM - len(stem)
    if room < 0 and workload.kind != "StatefulSet":
        return re.escape(stem[:_LONGEST_STEM]) + _RANDOM
    if room <= 10 and workload.kind in _CUT_SHORT:
        ending += f"|{_CUT_SHORT[workload.kind]}{{{room}}}{_RANDOM}"
    return f"{re.escape(stem)}({ending})"
