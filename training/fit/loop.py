"""The steps of training, which an interrupt can stop and the next run can take up."""

import math
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from newkind.errors import InvalidInput
from newkind.training.data.batches import Batches
from newkind.training.data.cache import save
from newkind.training.fit.learner import Learner
from newkind.training.progress import Progress

_SECONDS_BETWEEN_CHECKPOINTS = 120
_STEPS_BETWEEN_LOOKS = 25
"""Reading the loss makes the CPU wait for the GPU, where it could be queueing the next step."""
_WARM_UP = 0.1
_ADAMW_CLASSIFIER_RATE = 10
"""AdamW moves every value at one pace, and at the backbone's the classifier would hardly turn."""


def fit(
    learner: Learner, batches: Batches, checkpoint: Path, shared: Path | None, loaders: int, progress: Progress
) -> None:
    """`shared` keeps the end of the cross-entropy stage, from which runs that differ only after it go on."""
    settings, group = batches.settings, batches.group
    total = settings.total_steps(len(batches.photos))
    second_stage = math.floor(settings.rdi_start * total)
    optimizer = _optimizer(learner.to(group.device).train())
    peaks = [parameters["lr"] for parameters in optimizer.param_groups]
    if shared and group.leads and shared.exists() and not checkpoint.exists():
        save(safetensors.torch.load_file(shared), checkpoint)
    group.spread(checkpoint)
    first = _restore(learner, optimizer, checkpoint) if checkpoint.exists() else 0
    if first:
        progress.say(f"Resuming after step {first:,} of {total:,}.")
    network = nn.parallel.DistributedDataParallel(learner) if group.size > 1 else learner
    dtype = group.dtype(settings.mixed_precision)
    scaler = torch.GradScaler(group.device.type, enabled=dtype == torch.float16)

    steps, saved = range(first, total), time.monotonic()
    with _interrupts_deferred() as interrupted:
        stream = zip(steps, batches.stream(steps, loaders), strict=True)
        for step, (inputs, labels) in progress.track(stream, "Training", len(steps)):
            if step == second_stage:
                if shared and group.leads and not shared.exists():
                    _save(learner, optimizer, step, shared)
                learner.end_first_stage()
            for parameters, peak in zip(optimizer.param_groups, peaks, strict=True):
                parameters["lr"] = peak * rate(step, total)
            adds_losses = settings.adds_losses and step >= second_stage
            with group.autocast(dtype):
                loss = network(inputs, labels, adds_losses)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            if settings.optimizer == "adamw":
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1)
            scaler.step(optimizer)
            scaler.update()

            if group.device.type == "cuda" and (step + 1) % _STEPS_BETWEEN_LOOKS and step + 1 < total:
                continue
            diverged, stop = group.sum(torch.tensor([not loss.isfinite(), interrupted.is_set()]).long())
            if diverged:
                raise InvalidInput(f"The loss is not finite at step {step + 1}. Try a lower --learning-rate.")
            if group.leads and (stop or step + 1 == total or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS):
                _save(learner, optimizer, step + 1, checkpoint)
                saved = time.monotonic()
            if stop:
                progress.say(f"Stopped after step {step + 1:,} of {total:,}. The same command goes on from there.")
                group.wait()
                raise KeyboardInterrupt
    # Each process has seen its own share of the last batch, and all must embed as the leader's weights do.
    for statistic in learner.buffers():
        statistic.copy_(group.sum(statistic * group.leads))
    learner.eval()


def rate(step: int, total: int) -> float:
    """The share of the peak learning rate: a linear warm-up into a cosine decay."""
    return min((step + 1) / (_WARM_UP * total), (1 + math.cos(math.pi * step / total)) / 2)


def _optimizer(learner: Learner) -> torch.optim.Optimizer:
    settings = learner.settings
    back = {"params": learner.backbone.back_layers(learner.blocks).parameters(), "weight_decay": settings.weight_decay}
    # Decay would shrink the dummy's weight to nothing while the first stage gives it no gradient.
    classifier = {"params": learner.parameters(recurse=False), "weight_decay": 0}
    if settings.optimizer == "sgd":
        return torch.optim.SGD([back, classifier], settings.learning_rate, momentum=0.9)
    faster = {"lr": settings.learning_rate * _ADAMW_CLASSIFIER_RATE}
    return torch.optim.AdamW([back, classifier | faster], settings.learning_rate, fused=True)


def _save(learner: Learner, optimizer: torch.optim.Optimizer, steps: int, path: Path) -> None:
    front = {f"backbone.{name}" for name, value in learner.backbone.named_parameters() if not value.requires_grad}
    tensors = {f"learner/{name}": value for name, value in learner.state_dict().items() if name not in front}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    save(tensors | {"run/steps": torch.tensor(steps)}, path)


def _restore(learner: Learner, optimizer: torch.optim.Optimizer, path: Path) -> int:
    """The number of steps done."""
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in safetensors.torch.load(path.read_bytes()).items():
        part, name = key.split("/")
        parts[part][name] = value
    # The front is not saved, and only some of the runs that share a first stage have a frozen copy.
    learner.load_state_dict(parts.pop("learner"), strict=False)
    steps = int(parts.pop("run")["steps"])
    optimizer.load_state_dict(optimizer.state_dict() | {"state": {int(index): parts[index] for index in parts}})
    return steps


@contextmanager
def _interrupts_deferred() -> Iterator[threading.Event]:
    """The first SIGINT or SIGTERM only sets the event, so that the step can end. A second acts at once."""
    interrupted = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(*_: object) -> None:
        interrupted.set()
        restore()

    for number in before:
        signal.signal(number, note)
    try:
        yield interrupted
    finally:
        restore()
