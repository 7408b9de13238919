"""Drawn pictures to teach and to classify, so that a first try needs no photos."""
