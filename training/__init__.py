"""Training with RDI, evaluation and the export to ONNX. Only this package imports torch."""

import newkind.model  # noqa: F401 - turns ONNX Runtime's telemetry off before any module here imports it
