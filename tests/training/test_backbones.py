import numpy as np
import pytest
import torch

from newkind.errors import InvalidInput
from newkind.model.extractor import hub, probes, stock
from newkind.model.extractor.extractor import Extractor
from newkind.training import backbones
from newkind.training.balance import Balance
from tests.training import made_up


def pixels(size):
    return torch.from_numpy(probes.pictures(size, range(2)))


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module", params=["dinov2-small", "resnet18", "resnet12", "two towers"])
def backbone(request):
    return made_up.two_towers() if request.param == "two towers" else backbones.load(request.param, size=56)


def test_front_and_back_make_the_whole_wherever_it_is_cut(backbone):
    photos = pixels(backbone.preprocessing.size)
    embeddings, patches = backbone(photos)
    assert embeddings.shape == (2, backbone.dimension)
    assert patches.shape[-1] == backbone.patch_dimension
    torch.testing.assert_close(embeddings.norm(dim=1), torch.ones(2))
    for k in (0, 2, backbone.depth):
        torch.testing.assert_close(backbone.back(backbone.front(photos, k), k), (embeddings, patches))


@pytest.mark.parametrize("make", [made_up.transformer, made_up.two_towers])
def test_weighed_readings_are_the_embeddings_wherever_the_network_is_cut(make):
    backbone, photos = make(), pixels(16)
    plain = backbone(photos)[0]
    backbone.balance = Balance(backbone.parts, backbone.looks)
    backbone.balance.blocks.copy_(torch.linspace(1, 2, len(backbone.looks)))
    embeddings = backbone(photos)[0]
    assert not torch.allclose(embeddings, plain, atol=0.01)
    for k in (0, 2, backbone.depth):
        readings = backbone.readings(backbone.front(photos, k), k)
        torch.testing.assert_close(readings[:, : backbone.dimension], plain)
        torch.testing.assert_close(backbone.weigh(readings), embeddings)


def test_a_manifest_has_the_same_identity_once_it_is_read_back():
    manifest = backbones.load("resnet12-narrow", crop=1).manifest()
    assert manifest.model_validate_json(manifest.model_dump_json()).identity == manifest.identity


def test_the_front_depends_on_none_of_the_parameters_of_the_back(backbone):
    photos, parameters = pixels(backbone.preprocessing.size), list(backbone.back_layers(2).parameters())
    with torch.enable_grad():
        front = sum(tensor.sum() for tensor in backbone.front(photos, 2))
        assert all(gradient is None for gradient in torch.autograd.grad(front, parameters, allow_unused=True))
        assert all(gradient.any() for gradient in torch.autograd.grad(backbone(photos)[0].sum(), parameters))


def test_the_dinov2_bundle_gives_the_class_token_and_patches_of_timms_own_model():
    photos, preprocessing = pixels(224), stock.prepare("dinov2-small").manifest.preprocessing
    images = (photos / 255 - torch.tensor(preprocessing.mean)) / torch.tensor(preprocessing.std)
    tokens = backbones.network(hub.DINOV2_SMALL, img_size=224).eval().forward_features(images.permute(0, 3, 1, 2))
    embeddings, patches = Extractor(
        stock.prepare("dinov2-small"), device="cpu", precision="float32"
    ).embed_with_patches(photos.numpy())
    assert torch.cosine_similarity(torch.from_numpy(embeddings[:, :384]), tokens[:, 0]).min() > 0.99999
    np.testing.assert_allclose(patches.reshape(2, 256, 384), tokens[:, 1:], atol=0.01)


def test_training_or_another_size_makes_another_identity():
    backbone = backbones.load("resnet18")
    before = backbone.manifest()
    assert before.weights == hub.RESNET18.sha256
    assert backbones.load("resnet18", size=160).manifest().identity != before.identity
    next(backbone.back_layers(1).parameters()).add_(1e-3)
    assert backbone.manifest().identity != before.identity


@pytest.mark.parametrize(("size", "side"), [(32, 8), (64, 8), (84, 5)])
def test_resnet12_keeps_a_map_large_enough_to_mask(size, side):
    assert backbones.load("resnet12", size=size)(pixels(size)[:1])[1].shape == (1, side, side, 640)


def test_every_stock_extractor_has_published_weights():
    assert all(backbones.RECIPES[name].source for name in stock.STOCK)


def test_a_mistaken_name_or_size_says_what_would_do():
    with pytest.raises(InvalidInput, match="resnet18"):
        backbones.load("resnet19")
    with pytest.raises(InvalidInput, match="multiple of 14"):
        backbones.load("dinov2-small", size=100)
