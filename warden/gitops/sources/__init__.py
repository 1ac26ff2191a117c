"""Finds the environments that a repository declares, and which of them defines a live object."""
