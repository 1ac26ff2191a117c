"""Finds the smallest edit that gives a wanted render. Start at `search`."""
