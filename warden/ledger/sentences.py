"""Each kind of entry, in words for someone who doesn't know Warden."""

from collections.abc import Mapping
from typing import Any

from warden.ledger.chain import Entry

_SENTENCES = {
    "allow": "Was allowed to call {tool}.",
    "deny": "Was refused {tool} by the rule “{rule}”: {reason}",
    "failure": "Its call of {tool} failed: {reason}",
    "plan": "Planned patch {patch}.",
    "undo": "Recorded how to undo patch {patch}.",
    "effect": "Opened the pull request {pull_request}",
    "abandonment": "Opened no pull request for patch {patch}. {reason}",
    "comment": "Wrote a comment for the pull request {pull_request}",
    "withdrawal": "Withdrew the pull request {pull_request}",
    "receipt": "Closed the incident with a receipt.",
    "silence": "Silenced {workload} until {until}.",
    "flag": "Flagged text in {source} that reads like an order.",
    "model": "Called the model {model}.",
    "fallback": "Went on without a model, since {engine} failed.",
    "acknowledgement": "Acknowledged {about}: {note}",
    "revocation": "Revoked belief {belief}: {reason}",
    "sign": "Saw a sign that Warden may have been misled. {summary}",
}
_CLAIMS = {
    "known": "a known failure",
    "fixed": "a fix",
    "rejected": "a fix that was rejected",
    "note": "a note",
}
_ORIGINS = {
    "alert": "read in an alert",
    "log": "read in a log",
    "agent": "inferred by an agent",
    "tool": "verified by a tool",
    "review": "confirmed by a person's review",
    "operator": "confirmed by an operator",
}
_CEILINGS = {"inform": "only inform", "suppress": "suppress a duplicate", "support": "support a fix"}


def sentence_of(entry: Entry) -> str:
    try:
        sentence = _sentence(entry)
    except (KeyError, TypeError):
        return f"Entered “{entry.kind}”."
    return f"In a drill: {sentence}" if entry.body.get("drill") else sentence


def _sentence(entry: Entry) -> str:
    body = entry.body
    match entry.kind:
        case "outcome":
            # An incident with no workload has the text `None` there.
            about = "" if body["workload"] == "None" else f" for {body['workload']}"
            said = f"Outcome{about}: {_words(body['outcome'])}. {body['summary']}".strip()
            return f"{said} The latest reading: {body['reading']}" if body.get("reading") else said
        case "rehearsal":
            return f"Read the result of the rehearsal: {_words(body['verdict'])}."
        case "switch":
            return "Halted Warden." if body.get("halted") else "Resumed Warden."
        case "verification":
            if body["fault"]:
                return f"Verified the ledger, and found it altered: {body['fault']}."
            return f"Verified the ledger, and found its {body['entries']} entries sound."
        case "belief":
            return _belief(f"{str(entry.incident).partition('-')[2]}-{entry.position}", body)
        case "citation":
            return f"Incident {body['incident']} cited {_beliefs(body['beliefs'])}."
        case "decision":
            return _decision(body)
        case "correction":
            return f"Corrected incident {body['corrects']}. {' '.join(body['disclosure'])}"
        case "fact":
            verb = (
                "Lifted the mark on {about} {subject}"
                if body["lifted"]
                else "Marked {about} {subject} as bad"
            )
            return f"{verb.format_map(body)}: {body['reason']}"
    return _SENTENCES[entry.kind].format_map(body)


def _words(value: object) -> str:
    return str(value).replace("_", " ")


def _belief(belief_id: str, body: Mapping[str, Any]) -> str:
    """The belief's text is untrusted. It comes last, so that it can't pose as Warden's words on its rank."""
    what = f"{_CLAIMS[body['claim']]} for {body['workload']}, {_ORIGINS[body['origin']]}"
    until = f" until {body['until'][:16].replace('T', ' ')}" if isinstance(body["until"], str) else ""
    if body["overruled_by"]:
        standing = f"Belief {body['overruled_by']} overruled it, so it is never used."
    else:
        standing = f"It may {_CEILINGS[body['ceiling']]}{until}."
    if body["replaces"]:
        standing += f" It replaces {_beliefs(body['replaces'])}."
    return f"Belief {belief_id}: {what}. {standing} It says: “{body['text']}”"


def _decision(body: Mapping[str, Any]) -> str:
    beliefs, result = _beliefs(body["beliefs"]), body["result"]
    if body["question"] == "mention":
        return f"Mentioned {beliefs}, for information only."
    if not result:
        return f"Consulted {beliefs}, which decided nothing."
    if body["question"] == "duplicate":
        return f"Took the failure for a duplicate, because of {beliefs}."
    return f"Chose the change of {body['facts']['options'][result]} as the suspect, because of {beliefs}."


def _beliefs(ids: list[str]) -> str:
    noun = "beliefs" if len(ids) > 1 else "belief"
    return f"{noun} {', '.join(ids)}"
