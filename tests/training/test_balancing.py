import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind.model.arrays import unit
from newkind.model.head.evidence import Evidence
from newkind.model.head.parameters import DEFAULTS
from newkind.model.head.whitening import Scatter, Whitening
from newkind.training.balance import Balance
from newkind.training.data.photos import by_class, check
from newkind.training.distributed import ProcessGroup
from newkind.training.evaluate.measures import EmbeddedPhotos
from newkind.training.fit import balancing
from tests.training import made_up

PARTS, LOOKS = {"first": 24, "second": 24, "third": 48}, ["third", "second", "second"]
WIDTHS = [PARTS[name] for name in (*PARTS, *LOOKS)]
PHOTOS = made_up.photos([24] * 12)
BASE, LATER = PHOTOS[: 6 * 24], PHOTOS[6 * 24 :]


def reader(photos, signals, seed=0):
    """Each part and look is its class's direction times its signal, under noise. A signal may be one a channel."""
    rng = np.random.default_rng(seed)
    centres = {label: [rng.normal(size=width) for width in WIDTHS] for label in by_class(photos)}

    def reading(label):
        pieces = [
            unit(signal * centre + rng.normal(size=len(centre)))
            for signal, centre in zip(signals, centres[label], strict=True)
        ]
        return np.concatenate([unit(np.concatenate(pieces[:3])), *pieces[3:]]).astype(np.float32)

    readings = {photo.digest: reading(photo.label) for photo in photos}
    return lambda some: torch.tensor(np.array([readings[photo.digest] for photo in some]))


def find(photos, read, seed=0):
    return balancing.find(Balance(PARTS, LOOKS), photos, read, seed, ProcessGroup(torch.device("cpu")))


def gain_of_later_classes(balance, read, base=BASE, shots=3):
    taught = [photo for some in by_class(LATER).values() for photo in some[:shots]]
    queries = [photo for photo in LATER if photo not in taught]
    references = unit(np.random.default_rng(0).normal(size=(41, 96))).astype(np.float32)

    def accuracy(rows):
        embedded = EmbeddedPhotos(dict(zip((photo.digest for photo in PHOTOS), rows.numpy(), strict=True)), references)
        return embedded.classify(base + taught, queries, by_class(base)).measures.NA

    return accuracy(balance(read(PHOTOS))) - accuracy(read(PHOTOS)[:, :96])


def never(_):
    raise AssertionError("Nothing needs embedding.")


def test_a_new_balance_changes_nothing():
    readings = reader(BASE, [1] * 6)(BASE)
    torch.testing.assert_close(Balance(PARTS, LOOKS)(readings), readings[:, :96])


@settings(max_examples=6, deadline=None, derandomize=True)
@given(telling=st.integers(0, 2), seed=st.integers(0, 99))
def test_the_part_that_tells_classes_apart_counts_most_and_later_classes_gain(telling, seed):
    read = reader(PHOTOS, [0.8 * (piece == telling) for piece in range(6)], seed)
    balance = find(BASE, read, seed)
    assert balance.parts.argmax() == telling
    assert gain_of_later_classes(balance, read) > 5


@pytest.mark.parametrize("telling", range(3))
def test_a_block_that_the_stock_embedding_leaves_out_is_brought_in(telling):
    read = reader(PHOTOS, [0.3] * 3 + [1.5 * (look == telling) for look in range(3)])
    balance = find(BASE, read)
    assert balance.blocks.abs().argmax() == telling
    assert gain_of_later_classes(balance, read) > 5


def test_a_block_that_helps_only_once_it_is_whitened_does_not_ruin_a_collection_of_single_photos():
    rng, clean = np.random.default_rng(0), reader(PHOTOS, [0.4] * 3 + [3, 0, 0])
    lighting = unit(rng.normal(size=(2, 48))).astype(np.float32)
    shifts = {photo.digest: torch.tensor(rng.normal(size=2).astype(np.float32) @ lighting) for photo in PHOTOS}

    def read(some):
        readings = clean(some)
        readings[:, 96:144] += torch.stack([shifts[photo.digest] for photo in some])
        return readings

    balance = find(BASE, read)
    assert gain_of_later_classes(balance, read) > 5
    assert gain_of_later_classes(balance, read, base=[], shots=1) >= 0


def test_the_channels_that_tell_classes_apart_count_more_than_their_neighbours():
    read = reader(PHOTOS, [0, 0, 1.2 * (np.arange(48) < 12), 0, 0, 0])
    channels = find(BASE, read).channels[48:]
    assert channels[:12].mean() > channels[12:].max()


def test_the_same_seed_gives_the_same_balance():
    read = reader(BASE, [0.8, 0, 0, 0, 0, 0])
    torch.testing.assert_close(find(BASE, read).state_dict(), find(BASE, read).state_dict(), rtol=0, atol=0)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), each=st.integers(2, 24))
def test_the_balance_is_learned_under_the_whitening_that_serves(seed, each):
    read = reader(PHOTOS, [3] * 6, seed)
    examples = read([photo for some in by_class(BASE).values() for photo in some[:each]])[:, :96]
    classes, points = torch.arange(6).repeat_interleave(each), read(LATER)[:, :96]
    evidence = Evidence.of(examples.numpy(), classes.numpy(), points.numpy()[:41])
    whitening = Whitening.fit(evidence, Scatter.of(evidence), DEFAULTS)
    served = whitening.products(whitening.duals(points.numpy()), points.numpy())
    np.testing.assert_allclose(balancing.whitened_products(examples, classes, points), served, atol=1e-4)


def test_photos_that_are_too_easy_to_tell_leave_the_stock_balance():
    assert find(BASE, reader(BASE, [9, 9, 0, 0, 0, 0])) is None


def test_photos_that_the_extractor_sees_all_alike_leave_the_stock_balance():
    assert find(BASE, lambda photos: torch.full((len(photos), sum(WIDTHS)), 96**-0.5)) is None


@pytest.mark.parametrize("counts", [[3, 3, 3], [20, 3]])
def test_too_few_photos_leave_nothing_to_balance(counts):
    assert find(made_up.photos(counts), never) is None


def test_a_burst_of_one_shot_counts_once():
    def again(photo, number):
        image, file = photo.load(), io.BytesIO()
        image.putpixel((number, 0), (0, 0, 0))
        image.save(file, "PNG")
        return replace(photo, source=file.getvalue(), digest="")

    bursts = check([again(photo, number) for photo in made_up.photos([2, 2]) for number in range(8)], made_up.QUIET)
    assert len(bursts) == 32
    assert find(bursts, never) is None


def test_the_fewest_photos_that_can_be_balanced_are():
    photos = made_up.photos([4] * 8)
    assert find(photos, reader(photos, [0, 1.5, 0, 0, 0, 0])).parts.argmax() == 1
