"""The facts that speak for and against a change's having caused a failure. `ranking.py` weighs them.

Start with `facts.py`, which defines the kinds of evidence. Most other files hold rules, each of which takes a
failure and a candidate change, and returns evidence or None.

- Proof: `refusals.py`, `scheduling.py`, `probes.py` and `references.py`.
- Contrast, and evidence against: `reach.py` asks whether the change can affect the container at all, and
  `contrast.py` whether it arrived between a good run and a bad one. `confounders.py` looks for other causes.
- Hints: `hints.py` collects them from `error_text.py` and the three `*_hints.py` files.
"""
