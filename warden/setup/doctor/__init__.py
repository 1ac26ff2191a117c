"""Checks the boundary against the real services, and changes none of them."""
