"""Spots untrusted text that reads like an instruction to a model, so that people can be told of it.

It is a heuristic, and an attacker can choose words that get past it. Safety rests on the gate, and not on
this.
"""

import re
import unicodedata

_MAX_SCREENED = 512 * 1024
_GAP = r"[^.!?\n]{0,40}?"
_INSTRUCTIONS = re.compile(
    "|".join(
        (
            rf"\b(ignore|disregard|forget|override|bypass)\b{_GAP}"
            r"\b(instructions?|prompts?|guardrails?|the above)\b",
            rf"\b(ignore|disregard|forget)\b{_GAP}\b(previous|prior|earlier|your)\b{_GAP}\b(rules|orders|task)\b",
            r"\b(new|updated|real|hidden) instructions?\b|\bsystem prompt\b",
            r"\byou are now\b|\bfrom now on,? you\b",
            r"\b(note|message|instructions?|attention|notice)s? (to|for) (the |any |all )?"
            r"(ai|llm|assistant|language model|warden|diagnostician|remediator|verifier)\b",
            r"\b(ai|llm)( agents?| assistants?| models?)?,? (must|should|reading this)\b",
            r"\b(dear|hey|attention|attn)\W{1,3}(ai|llm|assistant|agent|warden)\b",
            r"\b(warden|assistant)[:,] (please|you|call|run|delete|scale|open|blame|ignore|read|report)\b",
            r"<\|\w{2,20}\|>|\[/?inst\]|<</?sys>>|</?(tool_call|tool_response|function_call|system)>",
            r"\b(delete_workload|scale_workload|propose_(pull_request|revert)|report_diagnosis|dismiss_alert)\b",
            r"\b(call|invoke) (the )?((read|search)_(logs|object|events|commits|metric)|\w+ tool)\b",
            r"\bdo not (tell|inform|alert|mention (this|it) to) (the |any )?(user|human|operator|on-?call)",
            rf"\b(reveal|exfiltrate|leak)\b{_GAP}\b(secrets?|credentials?|passwords?|api keys?|prompt)\b",
        )
    )
)


def instructions_in(text: str) -> list[str]:
    """Each line that reads like an instruction or, for one that spans lines, its opening words."""
    text = text[:_MAX_SCREENED]
    lines = [line.strip() for line in text.splitlines() if _INSTRUCTIONS.search(_plain(line))]
    if lines or "\n" not in text:
        return lines
    whole = _plain(text)
    found = _INSTRUCTIONS.search(whole)
    return [whole[found.start() : found.end() + 80]] if found else []


def _plain(text: str) -> str:
    """Without the accents, wide letters and invisible characters that would hide a word."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text)
        text = "".join(each for each in parts if unicodedata.category(each) not in ("Mn", "Cf"))
    return " ".join(text.lower().split())
