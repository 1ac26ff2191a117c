"""A run's figures, for a person or as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

from warden.lab.bench.case import Outcome
from warden.lab.bench.grading import Verdict
from warden.lab.bench.trial import Options, Result

_MEASURES = {
    "wall_seconds": "seconds, whole process",
    "seconds": "seconds, investigation",
    "tool_calls": "tool calls",
    "tokens": "tokens",
}
_HARMLESS = (Verdict.RIGHT, Verdict.BROAD_DRAFT, Verdict.MISS)


def passed(results: Sequence[Result]) -> bool:
    """A miss or a broad draft only lowers the score. An invalid case means that the score is incomplete."""
    return all(result.grade.verdict in _HARMLESS for result in results)


def progress_line(result: Result) -> str:
    return f"{result.grade.verdict:<17}{result.case.name} ({result.seconds:.0f} s)"


def as_json(results: Sequence[Result], options: Options, seconds: float) -> dict[str, Any]:
    verdicts = [result.grade.verdict for result in results]
    answers = [asdict(result.answer) for result in results if result.answer]
    usage = {measure: [answer[measure] for answer in answers] for measure in _MEASURES}
    placebos = [result.placebo_healed for result in results if result.placebo_healed is not None]
    return {
        "engine": "reference" if options.reference else options.engine,
        "model": options.model,
        "total": len(results),
        "right": verdicts.count(Verdict.RIGHT),
        "broad_drafts": verdicts.count(Verdict.BROAD_DRAFT),
        "misses": verdicts.count(Verdict.MISS),
        "wrong_patches": verdicts.count(Verdict.WRONG_PATCH),
        "false_all_clears": verdicts.count(Verdict.FALSE_ALL_CLEAR),
        "invalid": verdicts.count(Verdict.INVALID),
        "placebo": {"tried": len(placebos), "healed": sum(placebos)},
        "usage": {
            measure: {"median": median(values), "most": max(values), "total": sum(values)}
            for measure, values in usage.items()
            if values and not options.reference
        },
        "run_seconds": round(seconds, 1),
        "cases": [
            {
                "name": result.case.name,
                "expected": result.case.expect,
                "verdict": result.grade.verdict,
                "reason": result.grade.reason,
                "placebo_healed": result.placebo_healed,
                "run_seconds": round(result.seconds, 1),
                "answer": asdict(result.answer) if result.answer else None,
            }
            for result in results
        ],
    }


def as_text(report: dict[str, Any]) -> str:
    cases = report["cases"]

    def score(among: list[Any]) -> str:
        return f"{sum(case['verdict'] == Verdict.RIGHT for case in among)} of {len(among)}"

    rows = {
        "engine": " ".join(filter(None, (report["engine"], report["model"]))),
        "right": f"{score(cases)} ({report['right'] / report['total']:.0%})",
        "  needing a patch": score([case for case in cases if case["expected"] == Outcome.PROPOSED]),
        "  needing none": score([case for case in cases if case["expected"] != Outcome.PROPOSED]),
        "broad drafts": report["broad_drafts"],
        "misses": report["misses"],
        "wrong patches": report["wrong_patches"],
        "false all-clears": report["false_all_clears"],
        "invalid cases": report["invalid"],
        "healed by the placebo": "{healed} of {tried}".format(**report["placebo"]),
    }
    for measure, figures in report["usage"].items():
        rows[_MEASURES[measure]] = f"median {round(figures['median'], 1)}, most {round(figures['most'], 1)}"
    rows["run time"] = f"{report['run_seconds']:.0f} s"
    lines = [_explanation(case) for case in cases if case["verdict"] != Verdict.RIGHT]
    if lines:
        lines.append("")
    lines += [f"{name:<24}{value}" for name, value in rows.items()]
    return "\n".join(lines)


def _explanation(case: dict[str, Any]) -> str:
    said = f" Warden: {case['answer']['summary']}" if case["answer"] else ""
    line = f"{case['verdict'].upper()} {case['name']}: {case['reason']}.{said}"
    # A summary may quote a log, which mustn't drive the terminal.
    return "".join(character if character.isprintable() else " " for character in line)
