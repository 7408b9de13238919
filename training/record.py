"""The bundle's account of how it was trained."""

from pydantic import BaseModel, ValidationError

from newkind.errors import BadBundle
from newkind.model.bundle import Bundle
from newkind.training.evaluate.verdict import TrainingVerdict
from newkind.training.settings import TrainingSettings

RECORD = "training.json"


class TrainingRecord(BaseModel, frozen=True):
    extractor: str
    settings: TrainingSettings
    steps: int
    trained_classes: list[str]
    held_out_classes: list[str]
    trained_photos: int
    held_out_photos: int
    blend: float = 1
    """How far the weights lie from the pretrained ones, at 0, towards the trained ones, at 1."""
    balanced: bool = False
    """Whether the extractor ends in a learned balance."""
    verdict: TrainingVerdict | None
    """If nothing of training was kept, that of the best candidate, which was turned down."""
    onnx_cosine: float
    """The lowest cosine, on a few of the photos, between the ONNX graph's embedding and training's own."""

    @property
    def kept_training(self) -> bool:
        return bool(self.blend or self.balanced)

    @classmethod
    def of(cls, bundle: Bundle) -> "TrainingRecord | None":
        if RECORD not in bundle.manifest.files:
            return None
        try:
            return cls.model_validate_json((bundle.folder / RECORD).read_bytes())
        except ValidationError:
            raise BadBundle(f"{bundle.folder / RECORD} is from another version of newkind. Upgrade newkind.") from None
