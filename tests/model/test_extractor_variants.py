import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper, parser

from newkind.model.arrays import dots, unit
from newkind.model.bundle import GRAPH, Bundle, Manifest
from newkind.model.extractor import probes, quantize, variants
from newkind.model.extractor.devices import Device, embed_with_patches
from newkind.model.extractor.disk_cache import cached
from newkind.model.extractor.extractor import Extractor
from newkind.model.extractor.graph import Graph
from newkind.model.imaging.framing import Preprocessing

PICTURES = probes.pictures(32, range(100, 104))
WIDTH = 512
_GRAPH = """
<ir_version: 9, opset_import: ["" : 20]>
mlp (uint8[n, 32, 32, 3] pixels) => (float[n, 512] embedding, float[n, 8, 8, 512] patches)
<int64[4] grid = {-1, 8, 8, 48}, int64[2] axes = {1, 2}> {
    floats = Cast<to = 1>(pixels)
    strips = Reshape(floats, grid)
    normed = LayerNormalization(strips, scale, shift)
    product = MatMul(normed, first)
    shifted = Add(product, bias)
    hidden = Gelu(shifted)
    turned = Transpose<perm = [1, 0]>(second)
    mixed = MatMul(hidden, turned)
    scaled = Mul(mixed, gain)
    patches = ACTIVATION(scaled)
    mean = ReduceMean<keepdims = 0>(patches, axes)
    embedding = LpNormalization<axis = 1>(mean)
}
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def mlp(folder, *, loud=1.0, chaotic=False):
    """One channel is `loud` times the rest. A chaotic one takes the sine of large numbers, so rounding ruins it."""
    rng = np.random.default_rng(0)
    channels = np.r_[loud, np.ones(47)]
    tensors = {
        "scale": channels,
        "shift": channels * rng.normal(size=48),
        "first": rng.normal(0, 0.2, (48, WIDTH)) / channels[:, None],
        "bias": rng.normal(size=WIDTH),
        "second": rng.normal(0, 0.05, (WIDTH, WIDTH)),
        "gain": rng.normal(0, 1000 if chaotic else 1, WIDTH),
    }
    model = parser.parse_model(_GRAPH.replace("ACTIVATION", "Sin" if chaotic else "Identity"))
    model.graph.initializer.extend(numpy_helper.from_array(v.astype(np.float32), name) for name, v in tensors.items())
    folder.mkdir()
    onnx.save(model, folder / GRAPH)
    facts = dict.fromkeys(("name", "weights", "pooling", "origin", "licence"), "mlp")
    return Bundle.seal(folder, Manifest(preprocessing=Preprocessing(32), dimension=WIDTH, **facts))


def least_cosine(bundle, graph):
    """Of the embeddings and of the patches."""
    sessions = Device().open(bundle.folder / GRAPH), onnxruntime.InferenceSession(graph)
    pairs = [[embed_with_patches(session, photo[None]) for session in sessions] for photo in PICTURES]
    return min(dots(unit(a), unit(b)).min() for plain, fast in pairs for a, b in zip(plain, fast, strict=True))


def test_int8_survives_a_channel_a_thousand_times_the_rest(tmp_path):
    bundle = mlp(tmp_path / "loud", loud=1000)
    graph = quantize.int8(Graph(bundle.folder / GRAPH, tmp_path), probes.pictures(32, range(6)))
    assert "MatMul" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    assert least_cosine(bundle, graph) > 0.995


def test_float16_halves_the_graph_and_keeps_its_embeddings(tmp_path):
    bundle = mlp(tmp_path / "mlp")
    graph = quantize.float16(Graph(bundle.folder / GRAPH, tmp_path))
    assert len(graph) < 0.55 * (bundle.folder / GRAPH).stat().st_size
    assert least_cosine(bundle, graph) > 0.999


@pytest.mark.parametrize("rows", [1, 7, 384])
def test_no_pair_of_integer_weights_can_overflow_sixteen_bits(rows):
    weights = np.random.default_rng(0).normal(size=(rows, 200)).astype(np.float32)
    weights[:, 0] = 0
    integers, scales = quantize.integer_weights(weights)
    wide = integers.astype(int)
    assert np.all(255 * np.abs(wide[:-1:2] + wide[1::2]) < 2**15)
    assert np.all(np.abs(wide * scales - weights) <= 0.501 * scales)


def test_a_variant_that_strays_from_float32_is_not_used(tmp_path):
    bundle = mlp(tmp_path / "chaotic", chaotic=True)
    extractor = Extractor(bundle, device="cpu")
    assert extractor.variant == "float32"
    assert extractor.verdict.failure is None
    assert extractor.verdict.cosine < variants.LEAST_COSINE
    assert np.array_equal(
        extractor.embed(PICTURES), Extractor(bundle, device="cpu", precision="float32").embed(PICTURES)
    )


def test_a_variant_that_is_no_faster_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(variants, "LEAST_SPEED_UP", 1000)
    extractor = Extractor(mlp(tmp_path / "mlp"), device="cpu")
    assert extractor.verdict.cosine > variants.LEAST_COSINE
    assert extractor.variant == "float32"


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-99], lambda data: data[:-99] + bytes(99)])
def test_a_damaged_variant_is_made_again_and_gives_the_same_embeddings(tmp_path, cache, monkeypatch, damage):
    monkeypatch.setattr(variants, "LEAST_SPEED_UP", 0)
    bundle = mlp(tmp_path / "mlp")
    before = Extractor(bundle, device="cpu")
    (entry,) = cache.glob("variants/*/weights")
    damaged = damage(entry.read_bytes())
    entry.unlink()
    entry.write_bytes(damaged)
    shutil.copytree(entry.parent, entry.parent.with_suffix(".partial"))  # As a process that was killed leaves it.
    after = Extractor(bundle, device="cpu")
    assert after.variant == "int8"
    assert np.array_equal(after.embed(PICTURES), before.embed(PICTURES))
    assert Extractor(bundle, device="cpu").verdict == after.verdict != before.verdict


def test_without_a_cache_the_variant_still_serves(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(variants, "LEAST_SPEED_UP", 0)
    bundle = mlp(tmp_path / "mlp")
    expected = Extractor(bundle, device="cpu").embed(PICTURES)
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(bundle.folder / GRAPH))
    extractor = Extractor(bundle, device="cpu")
    assert extractor.variant == "int8"
    assert np.array_equal(extractor.embed(PICTURES), expected)


def test_a_full_disk_costs_speed_only_for_as_long_as_it_is_full(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(variants, "LEAST_SPEED_UP", 0)
    bundle, full = mlp(tmp_path / "mlp"), shutil.disk_usage(tmp_path)._replace(free=1000)
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "disk_usage", lambda _: full)
        assert Extractor(bundle, device="cpu").variant == "float32"
    assert "Too little room" in caplog.text
    assert Extractor(bundle, device="cpu").variant == "int8"


def test_of_several_that_start_together_one_makes_the_entry():
    made = []

    def make():
        made.append(True)
        time.sleep(0.2)
        return b"graph"

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached("variants", "key", make), range(4))) == {b"graph"}
    assert len(made) == 1
