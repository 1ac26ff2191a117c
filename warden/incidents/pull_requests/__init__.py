"""Opens an incident's pull requests, follows them on the forge, and notices when one is no longer needed."""
