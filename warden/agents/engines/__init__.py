"""What drives an agent: `rules`, which is plain code, or a model. A client is imported only if chosen."""
