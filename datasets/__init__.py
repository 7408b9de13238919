"""Readers of labelled photos as people keep them. They need nothing beyond the bare install."""
