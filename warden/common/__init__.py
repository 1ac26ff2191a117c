"""Small helpers that several layers need, and that know nothing of incidents."""
