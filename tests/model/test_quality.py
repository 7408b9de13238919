import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind.model.analysis import quality, scenes
from newkind.model.analysis.evaluation import Folds, cross_validate
from tests.model.worlds import World

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assess(*examples, **options):
    return quality.assess(Folds.of(*examples, **options))


def test_a_sound_collection_has_no_findings():
    world = World()
    report = assess(*world.examples([6] * 10), world.references)
    assert (report.accuracy, report.judged) == (1, 60)
    assert not (report.confusions or report.duplicates or report.suspects)
    assert {each.needs for each in report.classes} == {None}


@pytest.mark.parametrize(("kind", "suggested"), [(4, 4), (99, None)])
def test_one_wrong_photo_is_found_with_the_class_it_belongs_to(kind, suggested):
    world = World()
    examples, classes = world.examples([6] * 8)
    report = assess(np.concatenate([examples, world.photos([kind])]), np.append(classes, 2), world.references)
    assert [(suspect.example, suspect.suggested) for suspect in report.suspects] == [(48, suggested)]


def test_a_wrong_photo_among_twins_does_not_cast_doubt_on_the_twins():
    world = World()
    examples, classes = world.examples([6] * 8)
    added = np.concatenate([world.twins(world.photos([8])[[0] * 5]), world.photos([1])])
    report = assess(np.concatenate([examples, added]), np.append(classes, [8] * 6), world.references)
    assert [suspect.example for suspect in report.suspects] == [53]


@pytest.mark.parametrize("same_photos", [False, True])
def test_one_class_taught_twice_is_found_and_its_photos_are_not_blamed(same_photos):
    world = World()
    examples, classes = world.examples([6] * 8)
    again = examples[classes == 3] if same_photos else world.photos([3] * 6)
    report = assess(np.concatenate([examples, again]), np.append(classes, [8] * 6), world.references)
    assert [(pair.first, pair.second) for pair in report.duplicates] == [(3, 8)]
    assert {frozenset((pair.actual, pair.predicted)) for pair in report.confusions} <= {frozenset((3, 8))}
    assert not report.suspects


def test_near_identical_shots_promise_nothing():
    world = World()
    classes = np.arange(15) % 3
    report = assess(world.twins(world.photos([0, 1, 2])[classes]), classes, world.references)
    assert report.accuracy is None
    assert {(each.accuracy, each.distinct, each.needs) for each in report.classes} == {(None, 1, "variety")}


def test_repeating_shots_does_not_raise_the_accuracy():
    world = World(noise=3)
    examples, classes = world.examples([5] * 10)
    once = assess(examples, classes, world.references)
    often = assess(world.twins(np.tile(examples, (4, 1))), np.tile(classes, 4), world.references)
    assert once.accuracy < 0.7
    assert often.accuracy == pytest.approx(once.accuracy, abs=0.1)


def test_small_classes_need_more_photos():
    world = World()
    report = assess(*world.examples([1, 3, 8]), world.references)
    assert [(each.needs, each.accuracy) for each in report.classes] == [("more", None), ("more", 1), (None, 1)]


@settings(max_examples=40)
@given(st.integers(0, 1000), st.lists(st.integers(1, 7), min_size=1, max_size=5), st.sampled_from([0, 0.5, 1]))
def test_no_photo_is_judged_by_a_head_that_knew_its_twin_nor_if_training_saw_it(seed, counts, share):
    world = World(seed)
    examples, classes = world.examples(counts)
    trained = np.tile(world.random.random(len(classes)) < share, 2)
    examples, classes = np.concatenate([examples, world.twins(examples)]), np.tile(classes, 2)
    for head, rows in Folds.of(examples, classes, world.references, trained).trials():
        assert np.max(examples[rows] @ head.evidence.sample.T) < 0.99
    judged = cross_validate(Folds.of(examples, classes, world.references, trained)) >= 0
    assert judged.tolist() == (~trained & (np.array(counts)[classes] > 1) & (len(counts) > 1)).tolist()
    assert assess(examples, classes, world.references, trained).judged in (0, judged.sum())


@pytest.mark.parametrize("shake", [0, 0.05])
@pytest.mark.parametrize("seed", range(5))
def test_one_photo_under_two_labels_does_not_make_the_classes_one(seed, shake):
    world = World(seed, dimension=256, noise=0.3, nuisance=0.1)
    examples, classes = world.examples([5] * 6)
    again = world.twins(examples[classes == 0][:1], shake) if shake else examples[classes == 0][:1]
    report = assess(np.concatenate([examples, again]), np.append(classes, 1), world.references)
    assert not report.duplicates
    assert [suspect.example for suspect in report.suspects] == ([30] if shake else [])


def test_a_lone_class_and_a_corner_of_a_collection_get_no_accuracy():
    world = World()
    assert assess(*world.examples([9]), world.references).accuracy is None
    assert assess(*world.examples([3, 1, 1, 1, 1]), world.references).accuracy is None


def test_frames_of_one_scene_are_not_tested_against_each_other_however_their_embeddings_differ():
    world, classes = World(), np.arange(20) // 5
    report = assess(world.photos(classes), classes, world.references, scenes=classes * 5)
    assert (report.accuracy, {each.needs for each in report.classes}) == (None, {"variety"})


@pytest.mark.parametrize(
    ("backdrop", "distinct"), [("one a class", 4), ("one for all", 20), ("plain", 20), ("one a photo", 20)]
)
def test_a_scene_is_a_backdrop_that_gives_its_class_away(backdrop, distinct):
    random, classes = np.random.default_rng(0), np.arange(20) // 5
    backdrops = random.uniform(0, 255, (20, 256))
    thumbnails = {
        "one a class": backdrops[classes],
        "one for all": backdrops[0 * classes],
        "plain": np.tile(60.0 * classes[:, None], 256),
        "one a photo": backdrops,
    }[backdrop] + random.normal(0, 1, (20, 256))
    for row, start in zip(thumbnails, random.integers(0, 200, 20), strict=True):
        row[start : start + 50] = random.uniform(0, 255, 50)
    assert len(set(scenes.first_frames(thumbnails, classes))) == distinct
