"""Collections, classes and examples in Redis, and the export format."""
