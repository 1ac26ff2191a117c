"""Masks secrets and personal data where evidence enters, so that nothing downstream holds any.

Only the sensitive part is masked. The host beside a password, and the error that names a variable, are the
diagnosis. A value is sensitive for one of four reasons, and each has its own modules:

- its setting's name says so (`names` and `values` judge, and `assignments`, `directives` and `markup` read
  the syntaxes);
- its shape says so (`shapes`, `generated` and `personal`);
- the user's own pattern matches it (`patterns`);
- it was seen to be a secret somewhere else (`known`).

Whoever can write a log line chooses this input, so every scan takes time in proportion to its text.
"""

from warden.domain.changes import EARLIER_MASK, MASK
from warden.redaction.known import Redactor, object_without_values, values_in, without_values
from warden.redaction.masks import could_hide
from warden.redaction.objects import redact_object
from warden.redaction.text import redact_line, redact_text, use_patterns

__all__ = [
    "EARLIER_MASK",
    "MASK",
    "Redactor",
    "could_hide",
    "object_without_values",
    "redact_line",
    "redact_object",
    "redact_text",
    "use_patterns",
    "values_in",
    "without_values",
]
