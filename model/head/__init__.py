"""From an embedding to an answer."""
