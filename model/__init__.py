"""From bytes to an answer: image loading, bundles, the extractor and the head."""
