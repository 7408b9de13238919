import re
import tempfile
from pathlib import Path

from newkind.handlers import payload_files
from newkind.model.extractor.bundle_store import BundleStore
from newkind.server.runtime import services
from newkind.settings import Settings
from tests.servers import eventually


def test_workers_are_spread_over_the_gpus_and_none_falls_back_to_the_cpu(tmp_path, tiny, capfd):
    """TorchServe counts the visible devices. These do not exist, so each worker names its own in the log."""
    bundles = BundleStore([tmp_path])
    bundles.make_default(bundles.add(tiny).identity)
    settings, log = Settings(device="cuda", workers=2, bundle_dir=tmp_path), []

    def refused() -> set[str]:
        log.append(capfd.readouterr().err)
        return set(re.findall(r"The device (cuda\S*) does not work here", "".join(log)))

    with tempfile.TemporaryDirectory() as private:  # Short enough for a socket's path.
        environment = {"CUDA_VISIBLE_DEVICES": "98,99", payload_files.VARIABLE: private}
        torchserve = services.torchserve(settings, Path(private), 2, environment)
        torchserve.start()
        try:
            eventually(lambda: len(refused()) == 2)
        finally:
            torchserve.stop()
    assert refused() == {"cuda:0", "cuda:1"}
