"""What watches over the incidents. It is plain code with no model, and it never changes a cluster.

- `sweep.py` runs on a timer. It finds failures that no alert reported (`namespace_scan.py`), opens
  corrections (`re_evaluation.py`, `ordering.py`), and applies retention (`ages.py`, `ledger_maintenance.py`).
- `sentinel.py` stops an incident that shows signs of having been misled. `signs.py` defines them.
- `needs.py` lists the incidents that need a person.
- `switch.py`, `marking.py`, `acknowledgements.py` and `ledger_check.py` carry out what a person asks for.
"""
