"""What each step trains on. A batch depends on the seed and the step alone, so a resumed run gets the same ones."""

import signal
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from newkind.model.imaging.framing import Preprocessing
from newkind.training.data.photos import LabelledPhoto
from newkind.training.distributed import ProcessGroup
from newkind.training.settings import TrainingSettings
from newkind.training.workspace import TensorCache

Batch = tuple[list[Tensor], Tensor]
"""The cached activations, or else the pixels alone; and the labels, as `rdi` takes them."""

_JITTER = 0.4
_SMALLEST_AREA = 0.6


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    photos: Sequence[LabelledPhoto]
    classes: dict[str, int]
    preprocessing: Preprocessing
    activations: TensorCache | None
    settings: TrainingSettings
    group: ProcessGroup

    def __getitem__(self, step: int) -> Batch:
        photos = [self.photos[index] for index in self.indices(step)]
        labels = torch.tensor([self.classes[photo.label] for photo in photos])
        if self.activations is not None:
            columns = zip(*(self.activations[photo] for photo in photos), strict=True)
            return [torch.stack(column) for column in columns], labels
        torch.default_generator.manual_seed(seed_of(self.settings.seed, step, self.group.rank, 0))
        pixels = torch.from_numpy(np.stack([self._pixels(photo) for photo in photos]))
        if self.settings.mixup:
            mix = v2.RandomChoice([kind(num_classes=len(self.classes)) for kind in (v2.MixUp, v2.CutMix)])
            mixed, labels = mix(pixels.permute(0, 3, 1, 2).float(), labels)
            pixels = mixed.permute(0, 2, 3, 1)
        return [pixels], labels

    def indices(self, step: int) -> list[int]:
        """This process's share of the step's place in an endless row of shuffled epochs."""
        count = len(self.photos)
        each = max(1, min(self.settings.batch_size, count) // self.group.size)
        start = (step * self.group.size + self.group.rank) * each
        epoch, offset = divmod(start, count)
        orders = [np.random.default_rng([self.settings.seed, epoch + later]).permutation(count) for later in (0, 1)]
        return [int(index) for index in np.concatenate(orders)[offset : offset + each]]

    def stream(self, steps: range, loaders: int) -> Iterable[Batch]:
        return DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=loaders,
            pin_memory=self.group.device.type == "cuda",
            worker_init_fn=_leave_interrupts_to_the_loop,
        )

    def _pixels(self, photo: LabelledPhoto) -> np.typing.NDArray[np.uint8]:
        image = photo.load()
        if not self.settings.augment:
            return self.preprocessing.pixels(image, photo.box)
        if photo.box:
            left, top, right, bottom = np.multiply(photo.box, image.size * 2)
            image = image.crop((int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))))
        crop = v2.RandomResizedCrop(self.preprocessing.size, (_SMALLEST_AREA, 1), interpolation=3)
        return np.asarray(v2.ColorJitter(_JITTER, _JITTER, _JITTER)(v2.RandomHorizontalFlip()(crop(image))))


def seed_of(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


def _leave_interrupts_to_the_loop(_: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
