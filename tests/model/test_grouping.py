import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind.model.analysis.grouping import group
from newkind.model.arrays import unit
from tests.model.worlds import World

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def together(groups):
    return (groups[:, None] == groups).tolist()


@settings(max_examples=30)
@given(st.integers(0, 1000), st.lists(st.integers(50, 55), max_size=40), st.booleans())
def test_each_new_thing_is_one_group(seed, kinds, with_head):
    world = World(seed, dimension=128, noise=0.4, nuisance=0.2)
    groups = group(world.photos(kinds), world.references, world.head([5] * 4) if with_head else None)
    assert together(groups) == together(np.array(kinds))
    assert list(dict.fromkeys(groups.tolist())) == list(range(len(set(kinds))))


def test_two_lookalikes_stay_apart_when_each_is_tight():
    world = World(noise=0.3, nuisance=0)
    world.resemble(1, 0, 0.9)
    kinds = np.arange(16) % 2
    assert group(world.photos(kinds), world.references).tolist() == kinds.tolist()


def test_bursts_of_one_thing_are_one_group():
    world = World(noise=0.4, nuisance=0)
    assert set(group(world.twins(np.repeat(world.photos([0] * 3), 6, 0)), world.references)) == {0}


def test_copies_of_one_photo_are_one_group():
    world = World()
    assert group(world.photos([0])[[0, 0, 0]], world.references, world.head([5])).tolist() == [0, 0, 0]


def test_groups_are_the_same_for_an_extractor_that_puts_everything_closer_together():
    world, kinds = World(dimension=128, noise=0.4, nuisance=0.2), np.arange(20) % 4
    common = 3 * world.directions(1)
    assert group(unit(world.photos(kinds) + common), unit(world.references + common)).tolist() == kinds.tolist()
