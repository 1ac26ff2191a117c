"""The chains that belong to no incident."""

KILL_SWITCH, SILENCES, FACTS, VERIFICATIONS = "kill-switch", "silences", "facts", "verifications"
ACKNOWLEDGEMENTS = "acknowledgements"
DRILL_PREFIX, MEMORY_PREFIX, ASSISTANT_PREFIX = "drill-", "memory-", "assistant-"
_OF_PEOPLE = (KILL_SWITCH, SILENCES, FACTS, VERIFICATIONS, ACKNOWLEDGEMENTS)


def is_memory(chain: object) -> bool:
    """A store that was tampered with may hold anything where a name belongs."""
    return isinstance(chain, str) and chain.startswith(MEMORY_PREFIX)


def is_permanent(chain: str) -> bool:
    """Retention never removes these, whatever their last entry is."""
    return chain in _OF_PEOPLE or chain.startswith((DRILL_PREFIX, MEMORY_PREFIX))
