"""The photos that a run learns from: finding, checking, splitting and batching them."""
