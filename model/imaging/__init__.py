"""From a file's bytes to the pixels that an extractor sees."""
