"""Reads the objects with which Flux and Argo CD say what to deploy."""
