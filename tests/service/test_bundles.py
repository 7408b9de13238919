"""Adding, using and removing extractors."""

import shutil

import onnx
import pytest

from newkind import BadBundle, Classifier, Conflict, NotFound
from newkind.core.extractors import Extractors
from newkind.local.bundles import OpenBundles
from newkind.model.bundle import BASE_CLASSES, GRAPH, Bundle
from tests.servers import Server, newkind
from tests.tiny import photo, photos, tiny_bundle


def test_a_bundle_that_does_not_run_leaves_no_trace_and_a_sound_one_can_be_removed(client, collection, tiny, tmp_path):
    sound = tiny_bundle(tmp_path / "sound", seed=3)
    broken = shutil.copytree(sound.folder, tmp_path / "broken")
    (broken / GRAPH).write_bytes(b"not a graph")
    with pytest.raises(BadBundle, match="does not run"):
        client.add_extractor(Bundle.seal(broken, sound.manifest).folder)
    assert sound.identity not in [each.id for each in client.extractors()]
    client.create_collection(collection, extractor=client.add_extractor(sound.folder).id)
    for identity, advice in {sound.identity: collection, tiny.identity: "default"}.items():
        with pytest.raises(Conflict, match=advice):
            client.remove_extractor(identity)
    client.delete_collection(collection)
    client.remove_extractor(sound.identity)
    with pytest.raises(NotFound):
        client.remove_extractor(sound.identity)


def test_a_heat_map_from_a_graph_without_patches_is_refused_as_bad_input(http, client, collection, tmp_path):
    bundle = tiny_bundle(tmp_path, seed=4)
    model = onnx.load(tmp_path / GRAPH)
    model.graph.output.pop()
    onnx.save(model, tmp_path / GRAPH)
    client.create_collection(
        collection, extractor=client.add_extractor(Bundle.seal(tmp_path, bundle.manifest).folder).id
    )
    client.teach("a", photos(1))
    reply = http.post("/v1/classify", params={"explain": True}, content=photo(1))
    assert (reply.status_code, "no patches" in reply.text) == (400, True)


def test_any_number_of_extractors_in_use_stay_loaded(tmp_path):
    extractors = Extractors(OpenBundles())
    identities = [extractors.bundles.add(tiny_bundle(tmp_path / str(n), n)).identity for n in range(6)]
    loaded = list(map(extractors.load, identities))
    extractors.release_idle()
    assert list(map(extractors.load, identities)) == loaded


def test_a_start_with_a_trained_bundle_names_the_command_that_moves_the_default_collection(tmp_path, tiny):
    trained = tiny_bundle(tmp_path / "trained", seed=1)
    base = Classifier(trained.folder)
    base.teach("base", photos(2))
    base.save(trained.folder / BASE_CLASSES)
    Bundle.seal(trained.folder, trained.manifest)
    with Server(tmp_path, "--model", tiny.folder, "--engine", "local") as server:
        server.client("default").teach("earlier", photos(1))
    with Server(tmp_path, "--model", trained.folder, "--engine", "local") as server:
        client, command = server.client("default"), f"upgrade {trained.identity} --base-classes"
        assert f"newkind {command}" in server.log
        assert client.get_collection().extractor == tiny.identity
        for _ in range(2):
            done = newkind(*command.split(), "--url", server.url)
            assert done.returncode == 0, done.stderr
        assert (client.get_collection().extractor, client.get_collection().examples) == (trained.identity, 10)
        assert [client.classify(photo(kind, 9)).label for kind in (1, 2)] == ["earlier", "base"]
        assert (
            newkind("upgrade", trained.folder, "--base-classes", "--collection", "new", "--url", server.url).returncode
            == 0
        )
        assert server.client("new").classify(photo(2, 9)).label == "base"
