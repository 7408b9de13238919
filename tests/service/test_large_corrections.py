from newkind import Classifier
from newkind.model.head.evidence import NEGATIVES, SAMPLE
from tests.synthetic import synthetic
from tests.tiny import encoded, photo, photos, picture


def test_corrections_work_when_the_head_holds_only_some_of_the_examples_and_negatives(tiny, tmp_path):
    filler = synthetic(tmp_path / "filler.zip", tiny, {"filler": 4 * SAMPLE}, copy=None)
    classifier = Classifier.load(filler, tiny.folder)
    for kind in (1, 2):
        classifier.teach(f"kind {kind}", photos(kind, 30))
    classifier.teach_none_of_these(photos(3, 2 * NEGATIVES))
    for shot in range(100, 106):
        classifier.teach("kind 2", [photo(1, shot)])
        classifier.teach_none_of_these([photo(2, shot)])
        assert classifier.classify(encoded(picture(1, shot), "JPEG", quality=95)).label == "kind 2"
        assert classifier.classify(photo(2, shot)).reason == "none_of_these"
    assert classifier.classify(photo(1, 9)).label == "kind 1"
