"""These need a GPU and newkind[gpu]."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest

from newkind.model.extractor import probes, stock
from newkind.model.extractor.devices import CUDA
from newkind.model.extractor.extractor import Extractor
from tests.servers import Server, newkind
from tests.tiny import photo, photos

pytestmark = pytest.mark.skipif(
    not (shutil.which("nvidia-smi") and CUDA in onnxruntime.get_available_providers()), reason="there is no GPU"
)


@pytest.mark.parametrize(("precision", "variant", "most"), [("auto", "float16", 0.02), ("float32", "float32", 1e-4)])
def test_a_gpu_gives_the_embeddings_of_the_cpu_at_any_batch_size(precision, variant, most):
    bundle, pictures = stock.prepare(), probes.pictures(224, range(20, 55))
    exact = Extractor(bundle, device="cpu", precision="float32").embed(pictures)
    extractor = Extractor(bundle, device="cuda", precision=precision)
    assert (extractor.provider, extractor.variant) == (CUDA, variant)
    for count in (1, 3, len(pictures)):
        assert np.linalg.norm(extractor.embed(pictures[:count]) - exact[:count], axis=1).max() < most


@pytest.mark.parametrize("engine", ["torchserve", "local"])
def test_a_server_takes_the_gpu_by_itself_and_answers_in_batches(tmp_path, engine):
    with Server(tmp_path, "--engine", engine) as server, ThreadPoolExecutor(16) as pool:
        assert f"float16 on {CUDA}" in server.output
        for process in server.processes("worker" if engine == "torchserve" else "api"):
            assert any("providers_cuda" in mapped.path for mapped in process.memory_maps())
        client, kinds = server.client(), [1, 2, 3] * 40
        for kind in set(kinds):
            client.teach(str(kind), photos(kind))
        assert list(pool.map(lambda kind: client.classify(photo(kind)).label, kinds)) == list(map(str, kinds))
        assert server.metric("newkind_batch_photos_count") < len(kinds)
        assert client.classify(photo(1), explain=True).explanation.heat_map


def test_a_gpu_that_is_hidden_is_an_error_when_it_was_asked_for(tmp_path, tiny):
    options = "--port", 0, "--data-dir", tmp_path, "--model", tiny.folder, "--device", "cuda"
    done = newkind("serve", *options, env={"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, "cuda does not work here" in done.stderr) == (1, True)
