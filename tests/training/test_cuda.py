"""These need a GPU."""

import pytest
import torch

from newkind.training.run import RunOptions, train
from tests.training.made_up import SETTINGS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize(
    "changes",
    [
        {"mixed_precision": "auto", "patch_share": 0.5},
        {"mixed_precision": "float16"},
        {"augment": True, "mixup": True, "masks": "pixels", "mask_source": "frozen", "steps": 80},
    ],
)
def test_a_gpu_trains_a_bundle_that_helps_and_that_a_cpu_serves_alike(base_folder, tmp_path, runs, capsys, changes):
    record = train(base_folder, tmp_path / "out", SETTINGS.model_copy(update=changes), RunOptions())
    assert "1 × cuda" in capsys.readouterr().err
    assert record.verdict.conclusion == "helped"
    assert record.onnx_cosine > (0.9999 if record.settings.mixed_precision == "off" else 0.999)
