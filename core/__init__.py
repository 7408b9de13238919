"""Every use case once, typed, with no transport."""
