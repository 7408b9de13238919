"""From bytes to an answer: image loading, bundles, the extractor and the head."""

import os

# ONNX Runtime's official builds report their use to Microsoft unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
