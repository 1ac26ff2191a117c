"""Turns a folder into Kubernetes objects. `rendering` picks the renderer, and caches what it gives."""
