"""Works out why a workload fails, and which change to undo.

Everything here is a function of what has already been read from the cluster and from git. Nothing calls a
cluster or a model, so a recorded incident always gives the same answer. Start with `ranking.py`, which holds
the judgement, and `conclusion.py`, which gives the answer. In order:

1. What fails? `health/` finds the symptoms, with `logs/` and `graph/`. `cascades.py` sets aside the failures
   that only follow from another, and `timeline.py` finds the last good run and the first bad one.
2. What changed? `in_force.py` lists the changes that are live, with `drift.py`, and with `declarations.py`
   for charts that can't be rendered. Each becomes a `Candidate`.
3. Which change did it? `evidence/` supplies the facts, `ranking.py` weighs them, and `findings.py` holds the
   results. `releases.py` handles a failed release that no pod shows.
4. What now? `blame.py` and `remedies.py` make a fix, or `unexplained.py` and `escalation.py` say why there is
   none. `review.py` applies a model's review to that answer.
"""
