"""Starting a peer with some number of workers, among which the cores are shared out."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import family
from newkind.server.runtime.programs import JAVA
from tests.servers import eventually, free_port


@contextmanager
def peer(
    kind: str, workers: int, batch: int, extractor: str, photo: bytes, device: str = "cpu"
) -> Iterator[tuple[str, int]]:
    """Its URL and process id, once it has answered `photo`."""
    port, threads = free_port(), max(1, len(os.sched_getaffinity(0)) // workers)
    with tempfile.TemporaryDirectory() as scratch:
        environment = {"PEER_EXTRACTOR": extractor, "PEER_DEVICE": device}
        environment |= {"OMP_NUM_THREADS": str(threads), "TMPDIR": scratch, "TEMP": scratch}
        environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
        if kind == "FastAPI":
            url, command = (
                f"http://127.0.0.1:{port}/",
                [sys.executable, "-m", "uvicorn", "benchmarks.peers.fastapi_service:app"],
            )
            command += f"--port {port} --workers {workers} --no-access-log --timeout-worker-healthcheck 120".split()
        else:
            url, command = f"http://127.0.0.1:{port}/predictions/peer", _torchserve(Path(scratch), port, workers, batch)
            environment["JAVA_HOME"] = str(Path(JAVA.find()).resolve().parents[1])
        process = subprocess.Popen(
            command, cwd=scratch, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

        def answers() -> bool:
            with suppress(httpx.TransportError):
                return httpx.post(url, content=photo, headers={"Content-Type": "image/jpeg"}, timeout=120).is_success
            return False

        try:
            eventually(answers, 300)
            yield url, process.pid
        finally:
            for member in family(process.pid):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()


def _torchserve(folder: Path, port: int, workers: int, batch: int) -> list[str]:
    (model := folder / "store" / "peer" / "MAR-INF").mkdir(parents=True)
    described = {"modelName": "peer", "modelVersion": "1", "handler": "benchmarks.peers.torchserve_handler"}
    (model / "MANIFEST.json").write_text(
        json.dumps({"runtime": "python", "model": described | {"configFile": "c.yaml"}})
    )
    config = {"minWorkers": workers, "maxWorkers": workers, "batchSize": batch, "maxBatchDelay": 2}
    (model.parent / "c.yaml").write_text(json.dumps(config))
    (folder / "config.properties").write_text(
        f"inference_address=http://127.0.0.1:{port}\nmanagement_address=http://127.0.0.1:{free_port()}\n"
        "grpc_inference_port=0\ngrpc_management_port=0\nenable_metrics_api=false\ndisable_system_metrics=true\n"
        "max_request_size=50000000\n"
    )
    options = "--start --foreground --ncs --disable-token-auth --model-store store --models peer=peer"
    options += " --ts-config config.properties"
    return [sys.executable, "-m", "ts.model_server", *options.split()]
