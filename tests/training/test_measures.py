import numpy as np
import pytest

from newkind.training.data.photos import TrainingPhoto
from newkind.training.data.split import hold_out
from newkind.training.evaluate.analyses import distances
from newkind.training.evaluate.measures import EmbeddedPhotos, Measures
from newkind.training.evaluate.verdict import BeforeAndAfter, TrainingVerdict, choose, judge, sign_test
from tests.training import made_up


def test_the_measures_of_a_case_worked_out_by_hand() -> None:
    """Prototypes at 0° (base), 60° and 120° (novel). Of the novel photos, one is lost to each kind of class."""
    examples = [("base", 0), ("near", 60), ("far", 120)]
    queries = [("base", 10), ("near", 55), ("near", 20), ("far", 80), ("far", 130)]
    photos = [TrainingPhoto("", label, b"", digest=str(angle)) for label, angle in examples + queries]
    angles = {photo.digest: np.radians(int(photo.digest)) for photo in photos}
    embeddings = {digest: np.array([np.cos(angle), np.sin(angle)], np.float32) for digest, angle in angles.items()}
    outcome = EmbeddedPhotos(embeddings, np.eye(2, dtype=np.float32)).classify(
        photos[:3], photos[3:], {"base"}, plain=True
    )
    assert outcome.measures.model_dump() == {"BA": 100, "NA": 50, "AA": 60, "NN": 75, "confusion": 25}


def test_an_average_leaves_out_the_sessions_that_lack_a_measure() -> None:
    sessions = [Measures(BA=90, NA=None, AA=90, NN=None), Measures(BA=80, NA=40, AA=70, NN=60)]
    assert Measures.mean(sessions).model_dump() == {"BA": 85, "NA": 40, "AA": 80, "NN": 60, "confusion": 20}


def test_distances_are_sorted_into_those_within_and_between_classes() -> None:
    within, between = distances(np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32), np.array([0, 0, 1]))
    assert [*within, *between] == pytest.approx([0.2, 1, 0.4])


def test_five_better_photos_could_be_chance_and_six_could_hardly() -> None:
    assert (sign_test(5, 0), sign_test(0, 6), sign_test(0, 0)) == (2 / 32, 2 / 64, 1)


def test_the_verdict_rests_on_held_out_photos_alone() -> None:
    photos = made_up.photos([10] * 6)
    split = hold_out(photos, 0.3, 0.2, 0)
    rng = np.random.default_rng(0)

    def embedded(right: list[TrainingPhoto]) -> EmbeddedPhotos:
        rows = np.eye(16)[[int(p.label[-1]) if p in right else 15 for p in photos]] + rng.normal(0, 0.02, (60, 16))
        rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
        return EmbeddedPhotos(
            {p.digest: row for p, row in zip(photos, rows, strict=True)}, np.eye(16, dtype=np.float32)[8:12]
        )

    general, memorised = embedded(photos), embedded(split.seen)
    pairs = (memorised, general), (general, memorised), (general, general)
    verdicts = [judge(split, before, {1: after}, 0)[1] for before, after in pairs]
    assert [verdict.conclusion for verdict in verdicts] == ["helped", "hurt", "unclear"]
    assert (verdicts[0].base_photos, verdicts[0].in_use.after.BA, verdicts[0].in_use.after.NA) == (
        15,
        100,
        100,
    )


@pytest.mark.parametrize(
    ("in_use", "single_shot", "conclusion"),
    [((0, 0), (30, 2), "helped"), ((1, 3), (30, 2), "unclear"), ((0, 9), (30, 2), "hurt"), ((3, 1), (4, 2), "unclear")],
)
def test_the_single_shot_trial_never_overrules_the_bundle_in_use(
    in_use: tuple[int, int], single_shot: tuple[int, int], conclusion: str
) -> None:
    same = Measures(BA=50, NA=50, AA=50, NN=50)
    first, second = (
        BeforeAndAfter(before=same, after=same, better=up, worse=down) for up, down in (in_use, single_shot)
    )
    assert TrainingVerdict(base_photos=40, novel_photos=0, in_use=first, single_shot=second).conclusion == conclusion


def verdict_of(base: float, novel: float, single_shot: float = 0, better: int = 0, choices: int = 1) -> TrainingVerdict:
    """From the points gained. A fifth of the photos are of held-out classes."""

    def trial(base: float, novel: float) -> BeforeAndAfter:
        after = Measures(BA=50 + base, NA=50 + novel, AA=50 + 0.8 * base + 0.2 * novel, NN=50)
        return BeforeAndAfter(before=Measures(BA=50, NA=50, AA=50, NN=50), after=after, better=better, worse=0)

    trials = {"in_use": trial(base, novel), "single_shot": trial(single_shot, single_shot)}
    return TrainingVerdict(base_photos=80, novel_photos=20, choices=choices, **trials)


@pytest.mark.parametrize(
    ("half", "whole", "blend"),
    [
        ((2, 1), (4, -3), 0.5),
        ((0, 0, 5), (0, 0, 9), 1),
        ((-1, 0, 40), (-1, 3, 40), None),
        ((0, 0), (1, -3), None),
        ((0, 0), (1, -3, 40), None),
    ],
)
def test_the_best_blend_is_chosen_and_never_one_that_is_worse_in_use(half, whole, blend):
    assert choose({0.5: verdict_of(*half), 1: verdict_of(*whole)})[0] == blend


def test_weights_that_are_thrown_away_are_not_said_to_have_helped():
    blend, verdict = choose({1: verdict_of(-2, 0, single_shot=5, better=30)})
    assert (blend, verdict.conclusion) == (None, "unclear")


def test_a_lead_that_was_chosen_among_several_must_be_larger_to_count():
    assert [verdict_of(5, 5, better=6, choices=choices).conclusion for choices in (1, 3)] == ["helped", "unclear"]
