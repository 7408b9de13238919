"""Training with RDI, evaluation and the export to ONNX. Only this package imports torch."""
