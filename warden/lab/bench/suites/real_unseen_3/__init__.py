"""A third set of held-out faults in real programs, written without sight of the engine."""

from warden.lab.bench.suites.real_unseen_3 import library, parcels, wallet

CASES = (*library.CASES, *parcels.CASES, *wallet.CASES)
