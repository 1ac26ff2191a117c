"""Held-out faults in real programs, written without sight of the engine. One module for each stack."""

from warden.lab.bench.suites.real_unseen import library, parcels, wallet

CASES = (*library.CASES, *parcels.CASES, *wallet.CASES)
