"""Importing this runs an agent once, so that processes forked afterwards have what ADK loads late."""

from warden.agents.drill import prove_the_gate
from warden.assembly.estates import build_rules
from warden.settings import Settings

prove_the_gate(build_rules(Settings()), through_adk=True)
