import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest

from newkind.errors import BadBundle, CannotStart
from newkind.model import references
from newkind.model.arrays import dots, unit
from newkind.model.bundle import GRAPH, Bundle
from newkind.model.extractor import cores, probes, stock
from newkind.model.extractor.devices import CPU, CUDA, release_memory
from newkind.model.extractor.extractor import Extractor
from tests.tiny import DIMENSION, tiny_bundle

SMALL = probes.pictures(32, range(100, 107))
LARGE = probes.pictures(224, range(100, 105))


@pytest.fixture(scope="module")
def small():
    return Extractor(stock.prepare("dinov2-small"), device="cpu", threads=2)


def test_embeddings_are_unit_rows_in_the_order_of_the_photos(tiny):
    extractor = Extractor(tiny, device="cpu")
    embeddings = extractor.embed(SMALL)
    expected = onnxruntime.InferenceSession(tiny.folder / GRAPH).run(["embedding"], {"pixels": SMALL})[0]
    assert embeddings.dtype == np.float32
    np.testing.assert_allclose(embeddings, expected, atol=1e-6)
    assert (extractor.provider, extractor.variant) == ("CPUExecutionProvider", "float32")


def test_no_photos_give_no_embeddings(tiny):
    assert Extractor(tiny).embed(SMALL[:0]).shape == (0, DIMENSION)


def test_a_transformer_runs_in_int8_close_to_float32(small):
    plain = Extractor(small.bundle, device="cpu", precision="float32", threads=1)
    assert (small.variant, plain.variant) == ("int8", "float32")
    cosines = np.sum(small.embed(LARGE) * plain.embed(LARGE), 1)
    assert 0.995 < cosines.min() < 0.99999


def test_an_embedding_is_the_same_alone_in_any_batch_and_from_any_thread(small):
    alone = np.concatenate([small.embed(photo[None]) for photo in LARGE])
    assert np.array_equal(small.embed(LARGE), alone)
    with ThreadPoolExecutor(3) as pool:
        backwards, pair, first = pool.map(small.embed, [LARGE[::-1], LARGE[1:3], LARGE[:1]])
    assert np.array_equal(backwards[::-1], alone)
    assert np.array_equal(pair, alone[1:3])
    assert np.array_equal(first, alone[:1])


def test_patches_come_with_the_very_embedding_that_classifies(small):
    embeddings, patches = small.embed_with_patches(LARGE[:2])
    assert np.array_equal(embeddings, small.embed(LARGE[:2]))
    assert patches.shape == (2, 16, 16, 384)
    plain = Extractor(small.bundle, device="cpu", precision="float32", threads=1).embed_with_patches(LARGE[:2])[1]
    assert dots(unit(patches), unit(plain)).mean() > 0.98


@pytest.mark.skipif(sys.platform != "linux", reason="reads the memory map")
def test_all_sessions_on_a_machine_share_one_copy_of_the_fast_weights(small):
    def private():
        release_memory()
        return sum(part.anonymous for part in psutil.Process().memory_maps())

    before = private()
    more = [Extractor(small.bundle, device="cpu", threads=1) for _ in range(3)]
    assert (private() - before) / len(more) < 20e6  # The weights alone are 22 MB.


def graph_with(bundle, folder, patches, **declared):
    """The same extractor, whose `patches` are another of its tensors, or missing."""
    model = onnx.load(bundle.folder / GRAPH)
    del model.graph.output[1]
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [{"patches": "old", patches: "patches"}.get(name, name) for name in names]
    if patches:
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info("patches"))
    onnx.save(model, folder / GRAPH)
    return Bundle.seal(folder, bundle.manifest.model_copy(update=declared))


@pytest.mark.parametrize(("patches", "usable"), [("mixed", True), ("mean", False), (None, False)])
def test_only_a_map_counts_as_patches_and_a_manifest_that_promises_one_is_held_to_it(tiny, tmp_path, patches, usable):
    assert Extractor(graph_with(tiny, tmp_path, patches)).has_patches == usable
    assert not Extractor(graph_with(tiny, tmp_path, patches, outputs=("embedding",))).has_patches
    with nullcontext() if usable else pytest.raises(BadBundle, match="no patches"):
        Extractor(graph_with(tiny, tmp_path, patches, outputs=("embedding", "patches")))


def test_references_are_embedded_once_for_each_graph(tiny, other_tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path))
    for bundle in (tiny, other_tiny):
        first, second = Extractor(bundle), Extractor(bundle)
        assert np.array_equal(first.references, first.embed(references.pictures(32)))
        second.embed = None
        assert np.array_equal(second.references, first.references)


def test_a_cache_that_cannot_be_written_stops_nothing(tiny, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path / "file"))
    extractor = Extractor(tiny)
    assert extractor.references.shape[1] == extractor.embed(SMALL[:1]).shape[1] == DIMENSION


def test_work_on_the_cores_is_seen_for_as_long_as_anyone_is_at_it(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE_DIR", str(tmp_path))
    script = (
        "from newkind.model.extractor import cores\nwith cores.in_use() as alone: print(alone, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"True\n"
        with cores.in_use() as alone:
            assert not alone
            other.kill()
            other.wait()
            with cores.in_use() as alone:
                assert not alone
    with cores.in_use() as alone:
        assert alone


def test_asking_for_a_gpu_that_is_not_there_is_an_error(tiny):
    with pytest.raises(CannotStart, match=r"cuda:99 does not work here.*newkind\[gpu\]"):
        Extractor(tiny, device="cuda:99")


@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="needs the CPU's package")
def test_a_gpu_package_that_the_cpus_has_overwritten_is_named(tiny, tmp_path, monkeypatch, caplog):
    (tmp_path / "onnxruntime_gpu-1.23.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert Extractor(tiny).provider == CPU
    assert "uninstall both" in caplog.text


@pytest.mark.parametrize("option", [{"device": "tpu"}, {"device": "cuda:x"}, {"precision": "int4"}, {"threads": 0}])
def test_a_mistaken_option_is_named(tiny, option):
    with pytest.raises(CannotStart, match=str(*option.values())):
        Extractor(tiny, **option)


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize("content", [b"", b"not a graph", b"x" * 2**21, None], ids=["empty", "short", "long", "gone"])
def test_a_graph_that_does_not_load_is_a_bad_bundle(tmp_path, device, content):
    bundle = tiny_bundle(tmp_path)
    (tmp_path / GRAPH).unlink()
    if content is not None:
        (tmp_path / GRAPH).write_bytes(content)
    with pytest.raises(BadBundle, match="does not run"):
        Extractor(bundle, device=device)


def test_a_graph_that_belies_its_manifest_is_a_bad_bundle(tiny):
    with pytest.raises(BadBundle, match=r"not float32 \(1, 7\)"):
        Extractor(Bundle(tiny.folder, tiny.manifest.model_copy(update={"dimension": 7})))


def test_a_later_start_imports_neither_torch_nor_onnx(small):
    script = (
        "import sys; from newkind.model.extractor import extractor, stock;"
        "extractor.Extractor(stock.prepare('dinov2-small'), device='cpu');"
        "print({'torch', 'onnx'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
