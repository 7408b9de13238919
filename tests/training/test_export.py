import sys

import numpy as np
import pytest
import torch

from newkind.errors import BadBundle, CannotStart, InvalidInput
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.extractor import probes, stock
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging.framing import Preprocessing
from newkind.training import backbones, resnet12
from newkind.training.export import export
from newkind.training.stock import build


@pytest.fixture
def backbone():
    torch.manual_seed(0)
    return backbones.ResNet("small", None, Preprocessing(16), [resnet12.Stage(3, 8, halve=True)], 8)


def test_a_backbone_in_training_exports_as_it_evaluates_and_is_left_as_it_was(backbone, tmp_path):
    bundle = Bundle.seal(tmp_path, export(backbone.train(), tmp_path, name="shop"))
    assert backbone.training
    assert (bundle.manifest.name, bundle.identity) == ("shop", backbone.manifest().identity)
    pixels = probes.pictures(16, range(5))
    exported = Extractor(bundle.verify(), device="cpu").embed_with_patches(pixels)
    for got, expected in zip(exported, backbone.eval()(torch.from_numpy(pixels)), strict=True):
        np.testing.assert_allclose(got, expected.detach(), atol=1e-4)
    assert sys.prefix.encode() not in (tmp_path / GRAPH).read_bytes()


def test_a_backbone_that_diverged_is_not_exported(backbone, tmp_path):
    backbone.blocks[0].shortcut[0].weight.data.fill_(torch.nan)
    with pytest.raises(BadBundle, match="learning rate"):
        export(backbone, tmp_path)


def test_a_damaged_stock_bundle_is_made_again_with_its_identity(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path))
    manifest = backbones.load("resnet18").manifest()
    folder, partial = tmp_path / "extractors" / "resnet18", tmp_path / "extractors" / ".resnet18.partial"
    for half_made in (folder, partial):
        half_made.mkdir(parents=True)
        (half_made / GRAPH).write_bytes(b"the first half")
    Bundle.seal(folder, manifest)
    (folder / GRAPH).write_bytes(b"damaged")
    capfd.readouterr()

    bundle = stock.prepare("resnet18").verify()
    out, err = capfd.readouterr()
    assert (out, [line.split()[:2] for line in err.splitlines()]) == ("", [["Fetching", "resnet18"]])
    assert bundle.identity == manifest.identity
    assert not partial.exists()
    assert stock.cached("resnet18") == bundle
    assert Extractor(bundle, device="cpu").embed(probes.pictures(224, range(1))).shape == (1, 512)


def test_without_the_network_the_first_start_says_why_in_one_line(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(CannotStart, match="exit status 1"):
        stock.prepare()
    fetching, line = capfd.readouterr().err.splitlines()
    assert fetching.startswith("Fetching dinov2-small")
    assert line.startswith("Cannot download timm/vit_small")
    assert stock.cached() is None


def test_a_folder_that_holds_something_else_is_not_overwritten(tiny):
    with pytest.raises(InvalidInput, match="another extractor"):
        build("resnet18", tiny.folder)
    tiny.verify()


def test_an_unknown_stock_name_lists_the_known_ones():
    with pytest.raises(InvalidInput, match="dinov2-base"):
        stock.prepare("../elsewhere")
