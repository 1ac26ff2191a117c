"""Serves `warden.assistant` by the Model Context Protocol, over standard input and output."""
