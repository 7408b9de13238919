"""What a collection's own examples say about it: accuracy, faults, groups and heat maps."""
