"""The operations that need the extractor or the head, and the TorchServe handler that runs them."""
