"""Runs git, and reads the files of any commit without a checkout.

Start with `tree.py`: a `Tree` is the files of one commit, and is what the renderers read. `repository.py`
runs the git commands, `blobs.py` reads file contents, and `mirror.py` keeps the copy of a remote repository.
"""
