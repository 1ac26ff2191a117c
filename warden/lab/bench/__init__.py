"""`warden bench`: causes real faults in the lab, and grades Warden's answers by what the pods then do.

`case.py` says how a case is declared, `suites/` holds the cases, and `applications/` what they break.
`trial.py` follows one case from start to end: `history.py` writes its commits, `testbed.py` deploys them,
`answers.py` asks Warden, and `grading.py` judges the answer.
"""
