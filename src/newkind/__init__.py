"""A self-hosted image classifier that keeps learning."""
