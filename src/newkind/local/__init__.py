"""The classifier that runs inside the user's own program."""
