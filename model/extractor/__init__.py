"""From pixels to embeddings: stock extractors, fast graphs and ONNX Runtime."""
