"""Runs git, and reads the files of any commit without a checkout."""
