"""The sweep's work on the ledger: it signs a checkpoint, and removes the incidents that are past retention.

Each new checkpoint is also logged. The log is outside the store, so it can show that a ledger was rolled
back.
"""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from warden.domain.errors import WardenError
from warden.ledger.checkpoints import CheckpointSigner, Pin
from warden.ledger.retention import remove_expired
from warden.oversight.ages import Elapsed

_log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class LedgerMaintenance:
    signer: CheckpointSigner
    retention: timedelta | None
    retired_keys: Collection[str]
    _logged: Pin | None = None

    def run(self, elapsed: Elapsed | None) -> Pin | None:
        """Returns the latest checkpoint. Without `elapsed`, nothing is removed."""
        try:
            pin = self.signer.sign_new()
            if elapsed and (count := self._remove_expired(elapsed)):
                _log.info("Retention removed %d incidents from the ledger.", count)
                pin = self.signer.sign_new()
        except WardenError as error:
            _log.error("The ledger's upkeep failed: %s", error)
            raise
        if pin != self._logged:
            _log.info("The ledger's latest checkpoint is %s", pin)
            self._logged = pin
        return pin

    def _remove_expired(self, elapsed: Elapsed) -> int:
        if self.retention is None:
            return 0
        trusted = [self.signer.key().public, *self.retired_keys]
        return remove_expired(self.signer, trusted, signed_before=elapsed.before(self.retention))
