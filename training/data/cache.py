"""Tensors that are computed once for each photo and kept on disk."""

import shutil
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from newkind.errors import CannotStart
from newkind.limits import MB
from newkind.training.data.photos import TrainingPhoto
from newkind.training.distributed import ProcessGroup
from newkind.training.progress import Progress

Row = tuple[Tensor, ...]


@dataclass(frozen=True)
class TensorCache:
    """A file a photo, so that memory does not grow and an interrupt loses nothing.

    The folder's name must say all else that the tensors depend on.
    """

    folder: Path

    def __contains__(self, photo: TrainingPhoto) -> bool:
        return self._path(photo).exists()

    def __getitem__(self, photo: TrainingPhoto) -> Row:
        tensors = safetensors.torch.load(self._path(photo).read_bytes())
        return tuple(tensors[str(index)] for index in range(len(tensors)))

    def __setitem__(self, photo: TrainingPhoto, tensors: Row) -> None:
        save({str(index): tensor for index, tensor in enumerate(tensors)}, self._path(photo))

    def batch(self, photos: Sequence[TrainingPhoto]) -> list[Tensor]:
        return [torch.stack(column) for column in zip(*(self[photo] for photo in photos), strict=True)]

    def fill(
        self,
        photos: Sequence[TrainingPhoto],
        make: Callable[[TrainingPhoto], Row],
        what: str,
        group: ProcessGroup,
        progress: Progress,
    ) -> None:
        """Each machine fills its own, and its processes share the work."""
        mine = [photo for photo in photos[group.local_rank :: group.local_size] if photo not in self]
        for number, photo in enumerate(progress.track(mine, what, len(mine))):
            self[photo] = row = make(photo)
            if number == 0:
                self._check_room(sum(tensor.nbytes for tensor in row) * len(mine) * group.local_size)
        group.wait()

    def _path(self, photo: TrainingPhoto) -> Path:
        return self.folder / f"{photo.digest}{'-copy' if photo.is_copy else ''}.safetensors"

    def _check_room(self, needed: int) -> None:
        if needed > (free := shutil.disk_usage(self.folder).free):
            raise CannotStart(
                f"Training needs {needed // MB:,} MB in {self.folder}, which has {free // MB:,} MB free. "
                "Give --cache a folder on a larger disk, or use --photos-per-class."
            )


def save(tensors: dict[str, Tensor], path: Path) -> None:
    """The file appears whole or not at all, also when machines write it at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    partial.write_bytes(safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))
    partial.replace(path)
