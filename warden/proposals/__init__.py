"""The text that people get: pull requests, comments, messages, receipts and the public JSON.

Code writes every word. Whatever came from an alert, a log or a commit passes through `markdown`, so that it
stays text. Nothing here talks to an outside system.
"""
