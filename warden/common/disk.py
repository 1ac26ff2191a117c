"""Whether a folder's disk takes writes. SQLite and git often report a full one as something else."""

import shutil
import tempfile
from pathlib import Path

_LEAST_FREE_BYTES = 2**20  # with less, some writes still fit and others don't


def disk_fault(folder: Path) -> str | None:
    """What is wrong and what to do. It names no path, since anyone may ask `/health`."""
    try:
        existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if shutil.disk_usage(existing).free < _LEAST_FREE_BYTES:
            return "Warden's disk is full. Free some space under WARDEN_HOME, or enlarge its volume."
        # A quota, a lack of inodes and a read-only mount show only when something is written.
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        return f"Warden can't write to its disk: {error.strerror}. Check WARDEN_HOME and its volume."
    return None
