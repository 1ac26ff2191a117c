"""Logs as events: parsed, grouped by pattern, and compared over time."""
