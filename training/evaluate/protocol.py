"""The incremental protocol: which photos are taught in which session, and which are asked about."""

import random
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from newkind.errors import InvalidInput
from newkind.training.data import layouts
from newkind.training.data.photos import TrainingPhoto, by_class, check, subsample
from newkind.training.data.split import hold_out
from newkind.training.progress import Progress
from newkind.training.record import TrainingRecord
from newkind.training.settings import Dataset

_WAYS = 5
_TEST_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class IncrementalProtocol:
    dataset: Dataset = "folder"
    splits: Path | None = None
    base: int | None = None
    ways: int | None = None
    shots: int = 5
    seed: int = 0
    photos_per_class: int | None = None
    test_photos_per_class: int | None = None
    reading: layouts.ReadOptions = field(default_factory=layouts.ReadOptions)


@dataclass(frozen=True)
class SessionPlan:
    taught: list[list[TrainingPhoto]]
    """The examples that each session adds. The first holds the base classes."""
    test: list[TrainingPhoto]
    notes: list[str]
    """All that a reader must know to compare the figures with others."""

    @property
    def base(self) -> set[str]:
        return {photo.label for photo in self.taught[0]}

    def after(self, session: int) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
        """The examples so far, and the test photos of their classes."""
        examples = [photo for photos in self.taught[: session + 1] for photo in photos]
        labels = {photo.label for photo in examples}
        return examples, [photo for photo in self.test if photo.label in labels]


def plan(
    folder: Path,
    protocol: IncrementalProtocol,
    record: TrainingRecord | None,
    trained_on: frozenset[str],
    progress: Progress,
) -> SessionPlan:
    """`record` is that of the bundle whose base classes count. No photo in `trained_on` is asked about."""
    seed, skip_bad, notes = protocol.seed, protocol.reading.skip_bad, []
    train, test = layouts.read(folder, protocol.dataset, progress, protocol.reading)
    if not test:
        train, test = _carve_test(check(train, progress, skip_bad=skip_bad), trained_on, seed)
        notes.append("The set has no test split, so the test photos are held out from it.")
    classes = by_class(train)

    if protocol.splits:
        novel = _listed(protocol.splits, protocol.dataset, train)
        base = sorted(set(classes) - {photo.label for session in novel for photo in session})
        notes.append("The shots are those of the given session lists.")
    else:
        base, later = class_order(list(classes), protocol, record)
        standard = layouts.STANDARDS.get(protocol.dataset)
        ways = protocol.ways or (standard.ways if standard else _WAYS)
        shots = [subsample(classes[label], protocol.shots, seed) for label in later]
        novel = [[photo for some in shots[at : at + ways] for photo in some] for at in range(0, len(later), ways)]
        notes.append(f"The shots, {protocol.shots} a class, are drawn with seed {seed}, not from standard lists.")
    if not base:
        raise InvalidInput("The session lists leave no base class.")
    first = subsample([photo for label in base for photo in classes[label]], protocol.photos_per_class, seed)
    test = subsample([photo for photo in test if photo.label in classes], protocol.test_photos_per_class, seed)

    taught = [check(photos, Progress(quiet=True), skip_bad=skip_bad) for photos in novel]
    taught.insert(0, check(first, progress, skip_bad=skip_bad))
    test = check(test, progress, skip_bad=skip_bad)
    known = trained_on | {photo.digest for photos in taught for photo in photos}
    fresh = [photo for photo in test if photo.digest not in known]
    if not fresh:
        raise InvalidInput(f"{folder} has no test photo that was neither trained on nor taught. Add some in test/.")
    if len(fresh) < len(test):
        notes.append(f"{len(test) - len(fresh):,} test photos are left out, because they were trained on or taught.")
    if record and record.kept_training and (seen := set(record.trained_classes) & (set(classes) - set(base))):
        notes.append(f"Training saw {len(seen)} of the novel classes, which flatters NA and NN.")
    if protocol.photos_per_class:
        notes.append(f"Each base class is taught from at most {protocol.photos_per_class} photos.")
    if protocol.test_photos_per_class:
        notes.append(f"Each class is tested on at most {protocol.test_photos_per_class} photos.")
    return SessionPlan(taught, fresh, notes)


def _carve_test(
    photos: list[TrainingPhoto], trained_on: frozenset[str], seed: int
) -> tuple[list[TrainingPhoto], list[TrainingPhoto]]:
    """A trained class is tested on what training held out, any other on a share of its photos."""
    trained = {photo.label for photo in photos if photo.digest in trained_on}
    drawn = set(hold_out(photos, _TEST_SHARE, 0, seed).unseen)
    test = {photo for photo in photos if (photo.digest not in trained_on if photo.label in trained else photo in drawn)}
    return [photo for photo in photos if photo not in test], [photo for photo in photos if photo in test]


def class_order(
    labels: list[str], protocol: IncrementalProtocol, record: TrainingRecord | None
) -> tuple[list[str], list[str]]:
    """The base classes, and the novel ones in their order."""
    if standard := layouts.STANDARDS.get(protocol.dataset):
        count = standard.base
    else:
        random.Random(protocol.seed).shuffle(labels)
        trained, held_out = (set(record.trained_classes), set(record.held_out_classes)) if record else (set(), set())
        labels.sort(key=lambda label: (label not in trained, label not in held_out))
        # With no class beyond the bundle's own, those that training held out serve as the novel ones.
        base = set(labels) & (trained if set(labels) <= trained | held_out else trained | held_out)
        count = len(base) or (len(labels) + 1) // 2
    count = protocol.base or count
    if count > len(labels) or len(labels) < 2:
        raise InvalidInput(f"There are {len(labels)} classes, too few for {count} base classes and some to compare.")
    return labels[:count], labels[count:]


def _listed(splits: Path, dataset: Dataset, train: list[TrainingPhoto]) -> list[list[TrainingPhoto]]:
    """session_2.txt and on. A line is a photo's path, of which the file's stem counts, or its index in CIFAR-100."""
    inner = splits / dataset.replace("-", "_")
    folder = inner if inner.is_dir() else splits
    by_stem: dict[str, list[TrainingPhoto]] = {}
    for photo in train:
        by_stem.setdefault(Path(photo.name).stem, []).append(photo)
    sessions: list[list[TrainingPhoto]] = []
    while (file := folder / f"session_{len(sessions) + 2}.txt").is_file():
        sessions.append([])
        for line in filter(None, map(str.strip, file.read_text(encoding="utf-8", errors="replace").splitlines())):
            path = PurePosixPath(line)
            found = by_stem.get(path.stem, [])
            found = [photo for photo in found if len(found) == 1 or photo.label == path.parent.name]
            if len(found) != 1:
                why = "Indices need CIFAR-100's official files" if line.isdigit() else "This copy of the set differs"
                raise InvalidInput(
                    f"{file} names {line}, which is not one of the training photos. {why}; "
                    "without --splits the shots are drawn by seed."
                )
            sessions[-1] += found
    if not sessions:
        raise InvalidInput(f"{folder} has no session_2.txt. Give --splits the folder of the session lists.")
    return sessions
