"""Decodes a request's body into a JSON object or plain text.

The body is untrusted, so its size and depth are limited, and control characters are removed before any
sender's module sees it.
"""

import json
import re
from typing import Any

from warden.common.text import decode, printable
from warden.domain.errors import BadAlert

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 64

# "[P1] web is down" is text. Whatever opens as JSON must be JSON, so that a cut-off body isn't read as prose.
_OPENS_AS_JSON = re.compile(r"\{|\[[\[\s]*+(?:[{\"]|$)|(?://|/\*|#|```)[^\n]*+\s*+\{")
_BINARY = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_TOO_DEEP = f"the JSON nests deeper than {MAX_DEPTH} levels; send the sender's own webhook body"


def read_document(body: bytes) -> dict[str, Any] | str:
    if len(body) > MAX_BODY_BYTES:
        raise BadAlert(f"the body is larger than {MAX_BODY_BYTES // 2**20} MiB; send fewer alerts at a time")
    decoded = decode(body)
    text = printable(decoded).strip()
    if len(_BINARY.findall(decoded[:1000])) > 1 + len(decoded[:1000]) // 20:
        raise BadAlert("the body is binary; send JSON or plain text, uncompressed")
    if not text:
        raise BadAlert("the body is empty; send an alert as JSON or plain text")
    try:
        document = json.loads(text, strict=False)
    except RecursionError:
        raise BadAlert(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        if not _OPENS_AS_JSON.match(text):
            return text
        raise BadAlert(
            f"the JSON is malformed or cut off ({error.msg.removesuffix(' at')} at line {error.lineno}, "
            f"column {error.colno}); send the whole body as strict JSON"
        ) from None
    except ValueError:
        raise BadAlert("the JSON holds a number too long to read; send it as a string") from None
    if not isinstance(document, dict):
        raise BadAlert("the JSON is not an object; send one webhook body, or plain text without quotes")
    return {printable(key): _printable(value, 1) for key, value in document.items()}


def _printable(node: Any, depth: int) -> Any:
    """Removes control characters again after parsing, since JSON can spell them as escapes."""
    if isinstance(node, str):
        return printable(node)
    if not isinstance(node, dict | list):
        return node
    if depth >= MAX_DEPTH:
        raise BadAlert(_TOO_DEEP)
    if isinstance(node, list):
        return [_printable(item, depth + 1) for item in node]
    return {printable(key): _printable(value, depth + 1) for key, value in node.items()}
