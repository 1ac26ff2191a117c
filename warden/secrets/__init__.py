"""The secrets that settings refer to, such as tokens and keys.

A value is read from a variable or a file (`local.py`), or from Secret Manager (`manager.py`). `rotating.py`
reads it again from time to time, so that rotation needs no restart, and `masking.py` keeps every value that
was read out of the log.
"""

from warden.secrets.errors import SecretError
from warden.secrets.masking import masked

__all__ = ["SecretError", "masked"]
