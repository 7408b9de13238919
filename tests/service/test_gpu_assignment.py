import re

from newkind.model.extractor.bundle_store import BundleStore
from newkind.server.runtime import private_folder, services
from newkind.settings import Settings
from tests.servers import eventually


def test_workers_are_spread_over_the_gpus_and_none_falls_back_to_the_cpu(tmp_path, tiny, capfd, monkeypatch):
    """TorchServe counts the visible devices. These do not exist, so each worker names its own in the log."""
    bundles = BundleStore([tmp_path])
    bundles.make_default(bundles.add(tiny).identity)
    settings, log = Settings(device="cuda", workers=2, bundle_dir=tmp_path), []

    def refused() -> set[str]:
        log.append(capfd.readouterr().err)
        return set(re.findall(r"The device (cuda\S*) does not work here", "".join(log)))

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-00000000-0000-0000-0000-000000000000,99")
    with private_folder.made() as private, services.torchserve(settings, private, 2):
        eventually(lambda: len(refused()) == 2)
    assert refused() == {"cuda:0", "cuda:1"}
