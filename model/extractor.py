"""From pixels to embeddings, with ONNX Runtime."""

from functools import cached_property

import numpy as np
import onnxruntime

from newkind.errors import BadBundle, CannotStart
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.framing import Floats, Pixels


class Extractor:
    """A bundle, loaded. Any number of threads may share one."""

    def __init__(
        self, bundle: Bundle, *, device: str = "auto", precision: str = "auto", threads: int | None = None
    ) -> None:
        if device.startswith("cuda"):
            raise CannotStart("CUDA does not work here. Use --device cpu.")
        self.bundle = bundle
        self.provider, self.variant = "CPUExecutionProvider", "float32"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 1
        try:
            self._session = onnxruntime.InferenceSession(bundle.folder / GRAPH, options, [self.provider])
        except Exception as error:
            raise BadBundle(f"The graph in {bundle.folder} cannot be loaded: {error}") from None

    def embed(self, pixels: Pixels) -> Floats:
        """uint8 (n, size, size, 3) to unit embeddings (n, dimension)."""
        rows = [self._session.run(["embedding"], {"pixels": photo[None]})[0] for photo in pixels]
        return np.array(rows, np.float32).reshape(len(pixels), self.bundle.manifest.dimension)

    def embed_with_patches(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """The same embeddings, and the patch maps (n, h, w, p)."""
        rows = [self._session.run(["embedding", "patches"], {"pixels": photo[None]}) for photo in pixels]
        return np.concatenate([row[0] for row in rows]), np.concatenate([row[1] for row in rows])

    @cached_property
    def references(self) -> Floats:
        """The embeddings of the reference pictures."""
        from newkind.model.references import pictures

        return self.embed(pictures(self.bundle.manifest.preprocessing.size))
