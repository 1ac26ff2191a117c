"""Faults in real programs, graded by real requests. One module for each stack."""

from warden.lab.bench.suites.real import library, parcels, wallet

CASES = (*library.CASES, *parcels.CASES, *wallet.CASES)
