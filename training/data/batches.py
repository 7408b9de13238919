"""What each step trains on. A batch depends on the seed and the step alone, so a resumed run gets the same ones."""

import functools
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from newkind.model.arrays import Indices
from newkind.training.data import augment
from newkind.training.data.cache import TensorCache
from newkind.training.data.photos import TrainingPhoto
from newkind.training.distributed import ProcessGroup
from newkind.training.settings import TrainingSettings

Batch = tuple[Sequence[Tensor], Tensor]
"""The cached activations, or else the pixels alone; and the labels, as `rdi` takes them."""


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    photos: Sequence[TrainingPhoto]
    classes: dict[str, int]
    inputs: TensorCache
    size: int
    """Pixels across, after augmentation."""
    settings: TrainingSettings
    group: ProcessGroup

    def __getitem__(self, step: int) -> Batch:
        photos = [self.photos[index] for index in self.indices(step)]
        return self.inputs.batch(photos), torch.tensor([self.classes[photo.label] for photo in photos])

    def indices(self, step: int) -> list[int]:
        """This process's share of the step's place in an endless row of shuffled epochs."""
        count = len(self.photos)
        each = max(1, min(self.settings.batch_size, count) // self.group.size)
        start = (step * self.group.size + self.group.rank) * each
        places = (divmod(place, count) for place in range(start, start + each))
        return [int(_order(self.settings.seed, epoch, count)[offset]) for epoch, offset in places]

    def stream(self, steps: range, loaders: int) -> Iterator[Batch]:
        """On the device. Each batch also seeds torch for the rest of its step."""
        settings, device = self.settings, self.group.device
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=loaders,
            pin_memory=device.type == "cuda",
            worker_init_fn=_leave_interrupts_to_the_loop,
        )
        for step, (inputs, labels) in zip(steps, loader, strict=True):
            torch.manual_seed(np.random.SeedSequence([settings.seed, step, self.group.rank]).generate_state(1)[0])
            (first, *rest), labels = on_device(inputs, device), labels.to(device, non_blocking=True)
            if settings.augment:
                first = augment.jitter(augment.crop_and_flip(first, self.size))
            if settings.mixup:
                first, labels = augment.mix(first, labels, len(self.classes))
            yield (first, *rest), labels


def on_device(tensors: Sequence[Tensor], device: torch.device) -> tuple[Tensor, ...]:
    """Cached tensors as the network takes them."""
    moved = (tensor.to(device, non_blocking=True) for tensor in tensors)
    return tuple(tensor.float() if tensor.is_floating_point() else tensor for tensor in moved)


@functools.lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> Indices:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _leave_interrupts_to_the_loop(_: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
