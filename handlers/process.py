"""How the private TorchServe is started: the JVM itself, since killing its launcher would leave it running."""

import os
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from newkind import limits
from newkind.errors import CannotStart
from newkind.handlers.mar import MODEL_NAME, write_mar
from newkind.settings import Settings

SOCKET = "torchserve.sock"
KEY_FILE = "key_file.json"
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"

# TorchServe's worker imports torch only to ask whether a reply is a tensor. The real one costs 200-500 MB a worker.
_STAND_IN_FOR_TORCH = "class Tensor:\n    pass\n"
_JVM_OPTIONS = (
    "-Xms16m -Xmx2g -XX:+UseSerialGC -XX:-UsePerfData -XX:+ExitOnOutOfMemoryError "
    "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=0.25"  # The quick compiler alone, and soon.
)


def prepare(java: str, settings: Settings, private: Path, gpus: int) -> tuple[list[str], dict[str, str]]:
    """Fills the private folder, in which it must run. Returns its command, and what to add to its environment."""
    spec = find_spec("ts")
    if spec is None or spec.origin is None:
        raise CannotStart("TorchServe is not installed. Install newkind[server], or start with --engine local.")
    home, imports = Path(spec.origin).parent, private / "imports"
    imports.mkdir()
    (imports / "torch.py").write_text(_STAND_IN_FOR_TORCH)
    write_mar(private / f"{MODEL_NAME}.mar", None, workers=settings.workers, batch_size=1)
    properties = {
        "inference_address": f"unix:{private / SOCKET}",
        "management_address": f"unix:{private / 'management.sock'}",
        # gRPC cannot be turned off. It gets free loopback ports, behind TorchServe's tokens and the handler's secret.
        "grpc_inference_port": 0,
        "grpc_management_port": 0,
        "token_expiration_min": 100 * 365 * 24 * 60,
        "enable_metrics_api": "false",
        "disable_system_metrics": "true",
        "enable_model_api": "false",
        "number_of_gpu": gpus,
        "max_response_size": limits.REQUEST_BYTES,
        "job_queue_size": 100_000,
        "number_of_netty_threads": 2,
        "model_store": private,
        "load_models": f"{MODEL_NAME}.mar",
    }
    (private / "config.properties").write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    command = [java, *_JVM_OPTIONS.split(), f"-Dmodel_server_home={home.parent}", f"-Djava.io.tmpdir={private}"]
    command += [f"-Dlog4j.configurationFile={Path(str(files('newkind.handlers') / 'log4j2.xml')).as_uri()}"]
    command += ["-cp", str(home / "frontend" / "*"), "org.pytorch.serve.ModelServer", "--python", sys.executable]
    command += ["-f", "config.properties", "-ncs"]
    return command, settings.environment() | _numbered_gpus() | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(imports), os.environ.get("PYTHONPATH")])),
        "TS_CONFIG_FILE": "config.properties",
    }


def _numbered_gpus() -> dict[str, str]:
    """The JVM counts the visible GPUs, but dies of a UUID among them. So it gets numbers, and workers the real list."""
    if not (listed := os.environ.get(VISIBLE_GPUS)):
        return {}
    return {VISIBLE_GPUS: ",".join(map(str, range(len(listed.split(","))))), f"NEWKIND_{VISIBLE_GPUS}": listed}


def restore_visible_gpus() -> None:
    """For a worker, before it starts CUDA."""
    if listed := os.environ.get(f"NEWKIND_{VISIBLE_GPUS}"):
        os.environ[VISIBLE_GPUS] = listed
