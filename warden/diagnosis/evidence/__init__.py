"""The facts that speak for and against a change. `ranking` decides what they add up to."""
