"""Measures of an extractor: the verdict of `train`, and the sessions and report of `eval`."""
