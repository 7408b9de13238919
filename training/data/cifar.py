"""CIFAR-100's two official layouts, read in their own order, by which the standard session lists name photos."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from newkind.errors import InvalidInput
from newkind.model.arrays import Pixels
from newkind.training.data.photos import TrainingPhoto

_VALUES = 3 * 32 * 32
_PPM_HEADER = b"P6 32 32 255\n"


def read(folder: Path, part: str) -> list[TrainingPhoto] | None:
    """The "train" or "test" photos, each named by its index, or None if `folder` has neither layout."""
    for place in (folder, folder / "cifar-100-binary", folder / "cifar-100-python"):
        try:
            if (place / "train.bin").is_file():
                return _binary(place, part)
            if (place / "meta").is_file():
                return _python(place, part)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, pickle.PickleError) as error:
            raise InvalidInput(f"{place} is not a whole copy of CIFAR-100 ({error}). Unpack it again.") from None
    return None


def _binary(folder: Path, part: str) -> list[TrainingPhoto]:
    names = (folder / "fine_label_names.txt").read_text(encoding="utf-8").split()
    records = np.fromfile(folder / f"{part}.bin", np.uint8).reshape(-1, 2 + _VALUES)
    return _photos(part, [names[label] for label in records[:, 1]], records[:, 2:])


def _python(folder: Path, part: str) -> list[TrainingPhoto]:
    names = _PlainData.read(folder / "meta")[b"fine_label_names"]
    batch = _PlainData.read(folder / part)
    planes = np.frombuffer(batch[b"data"].state[-1], np.uint8).reshape(-1, _VALUES)
    return _photos(part, [names[label].decode() for label in batch[b"fine_labels"]], planes)


def _photos(part: str, labels: list[str], planes: Pixels) -> list[TrainingPhoto]:
    return [
        TrainingPhoto(f"{part}/{index}", label, _PPM_HEADER + values.reshape(3, -1).T.tobytes())
        for index, (label, values) in enumerate(zip(labels, planes, strict=True))
    ]


class _Inert:
    """Stands in for a NumPy array or type, and only keeps what the file says of it."""

    def __init__(self, *_: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: object) -> None:
        self.state = state


class _PlainData(pickle.Unpickler):
    """Builds numbers, bytes, lists and dictionaries. It imports nothing, so a file has no code to call."""

    @classmethod
    def read(cls, path: Path) -> Any:
        with path.open("rb") as file:
            return cls(file, encoding="bytes").load()

    def find_class(self, module: str, name: str) -> type[_Inert]:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _Inert
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")
