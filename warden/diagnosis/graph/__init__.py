"""Objects and the typed edges between them, across the namespaces that were read."""
