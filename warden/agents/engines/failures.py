"""Names each way in which a model fails, and gives it one line with the cause and the remedy.

Vendors report the same trouble in different ways, so every engine maps its errors to one `Failure`. Those
that may pass, such as a rate limit, become `ModelUnavailable`, which is tried again.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from warden.common.text import printable
from warden.domain.errors import Failure, ModelError, ModelUnavailable
from warden.redaction import MASK, redact_text

if TYPE_CHECKING:
    from google.adk.models.llm_response import LlmResponse

MAX_CALLS_IN_A_TURN = 32
_ANOTHER = "Try another model, or --engine rules"
_REMEDIES: Mapping[Failure, str] = {
    Failure.SAFETY_STOP: "Look for what it objects to with --show-prompts, or use --engine rules",
    Failure.TRUNCATED: "Raise `model_max_output_tokens`, which thinking also uses, or the server's context",
    Failure.MALFORMED_CALL: _ANOTHER,
    Failure.EMPTY_REPLY: _ANOTHER,
    Failure.NO_RESULT: _ANOTHER,
    Failure.BAD_REPLY: "Check that `model_url` is this engine's kind of API",
    Failure.UNKNOWN_MODEL: "Check `model`, `models` and `model_url`",
    Failure.WRONG_LOCATION: "Check the model's name and its region (on Vertex, GOOGLE_CLOUD_LOCATION)",
    Failure.BAD_CREDENTIAL: (
        "Set a valid key (`model_api_key`, OPENAI_API_KEY or GEMINI_API_KEY), or on Vertex check the role"
    ),
    Failure.NO_CREDIT: "Add credit or quota to the account, or use --engine rules",
    Failure.BAD_REQUEST: "Check that the model takes tools, and that the request fits its context",
    Failure.RATE_LIMITED: "Try again later, or raise the account's rate limit",
    Failure.TIMEOUT: "Try again later, or raise that setting",
    Failure.UNAVAILABLE: "Try again later, or check `model_url`",
}
_MAY_PASS = (Failure.RATE_LIMITED, Failure.TIMEOUT, Failure.UNAVAILABLE)
_STATUSES: Mapping[int, Failure] = {
    401: Failure.BAD_CREDENTIAL,
    402: Failure.NO_CREDIT,
    403: Failure.BAD_CREDENTIAL,
    404: Failure.UNKNOWN_MODEL,
    408: Failure.UNAVAILABLE,
    429: Failure.RATE_LIMITED,
}
_SAFETY_STOPS = (
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "MODEL_ARMOR",
    "JAILBREAK",
    "ESCALATION",
)
_ENDINGS: Mapping[str, Failure] = {
    "MAX_TOKENS": Failure.TRUNCATED,
    "CONTINUATION": Failure.TRUNCATED,
    "PUP_LIMITED_DISABLED": Failure.BAD_CREDENTIAL,  # the account is restricted
    "MALFORMED_RESPONSE": Failure.MALFORMED_CALL,
    "MISSING_THOUGHT_SIGNATURE": Failure.BAD_REQUEST,
    "MALFORMED_FUNCTION_CALL": Failure.MALFORMED_CALL,
    "UNEXPECTED_TOOL_CALL": Failure.MALFORMED_CALL,
    "TOO_MANY_TOOL_CALLS": Failure.MALFORMED_CALL,
    **dict.fromkeys(_SAFETY_STOPS, Failure.SAFETY_STOP),
}


def failed(
    engine: str, failure: Failure, cause: str, *, key: str | None = None, retry_after: float | None = None
) -> ModelError:
    """The error for a failure. `cause` is redacted, since it may quote a server that quotes the key."""
    cause = redact_text(" ".join(printable(cause.replace(key, MASK) if key else cause).split()))[:300]
    message = f"The {engine} engine failed ({failure}): {cause.rstrip('.')}. {_REMEDIES[failure]}."
    if failure in _MAY_PASS:
        return ModelUnavailable(message, failure, retry_after)
    return ModelError(message, failure)


def failure_of_status(status: int) -> Failure:
    return _STATUSES.get(status, Failure.UNAVAILABLE if status >= 500 else Failure.BAD_REQUEST)


def fault_in(reply: "LlmResponse") -> tuple[Failure, str] | None:
    """What is wrong with a reply that arrived without an exception, such as one that was cut short.

    The error code alone doesn't tell, since ADK sets none if some content came first.
    """
    ending = reply.error_code or reply.finish_reason
    name = str(getattr(ending, "name", ending or "STOP"))
    if name != "STOP":
        if reply.finish_reason is None:
            return Failure.SAFETY_STOP, f"it blocked the prompt ({name})"
        return _ENDINGS.get(name, Failure.BAD_REPLY), f"its reply ended with {reply.error_message or name}"
    parts = (reply.content.parts if reply.content else None) or []
    if not any(part.function_call or ((part.text or "").strip() and not part.thought) for part in parts):
        return Failure.EMPTY_REPLY, "its reply was empty"
    if len(reply.get_function_calls()) > MAX_CALLS_IN_A_TURN:
        return Failure.MALFORMED_CALL, f"it made over {MAX_CALLS_IN_A_TURN} calls at once"
    return None
