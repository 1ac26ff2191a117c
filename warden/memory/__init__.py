"""What Warden remembers about each service, as beliefs such as "this failure is known" or "this fixed it".

Beliefs are ledger entries, so nothing is remembered off the record. `lessons.py` draws them from a finished
incident, `admission.py` limits what each may claim, `memory.py` writes them, and `history.py` reads them
back. `decisions.py` is the only place where they affect an incident, and `rewind.py` replays those decisions
without a belief that proved wrong.
"""
