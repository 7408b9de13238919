"""Speed, memory, accuracy and fault runs. `./run benchmark NAME` runs one and writes results/NAME.json."""

import newkind.model  # noqa: F401 - turns ONNX Runtime's telemetry off before any benchmark imports it
