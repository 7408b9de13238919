import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from newkind.errors import CannotStart, Conflict
from newkind.training.distributed import ProcessGroup
from newkind.training.workspace import workspace
from tests.servers import free_port

MACHINE = """
from pathlib import Path
from newkind.training.distributed import ProcessGroup

with ProcessGroup.join("cpu") as group:
    group.spread(Path("checkpoint"))
    group.spread(Path("stale"))
    print(group.agrees("00ff"), group.agrees(f"0{group.rank}ff"))
"""


def test_machines_without_a_shared_disk_get_the_leaders_files_and_notice_a_difference(tmp_path: Path) -> None:
    leader, other = folders = [tmp_path / "leader", tmp_path / "other"]
    for folder in folders:
        folder.mkdir()
    (leader / "checkpoint").write_bytes(content := random.Random(0).randbytes(17_000_000))
    (other / "stale").touch()
    shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    machines = [
        subprocess.Popen(
            [sys.executable, "-c", MACHINE], cwd=folder, env=shared | {"RANK": rank}, stdout=subprocess.PIPE
        )
        for rank, folder in zip("01", folders, strict=True)
    ]
    try:
        assert [machine.communicate(timeout=300)[0].split() for machine in machines] == [[b"True", b"False"]] * 2
    finally:
        for machine in machines:
            machine.kill()
    assert [path.name for path in other.iterdir()] == ["checkpoint"]
    assert (other / "checkpoint").read_bytes() == content


def test_machines_that_share_a_cache_each_get_a_folder_and_a_second_run_gets_none(tmp_path: Path, runs: Path) -> None:
    first, second = (ProcessGroup(torch.device("cpu"), rank=rank) for rank in (0, 1))
    with workspace(tmp_path / "out", first) as one, workspace(tmp_path / "out", second) as other:
        assert one != other
        with pytest.raises(Conflict, match="Another run"), workspace(tmp_path / "out", first):
            pass


@pytest.mark.parametrize("device", ["cuda:99", "tpu"])
def test_a_device_that_is_not_there_is_refused_with_advice(device: str) -> None:
    with pytest.raises(CannotStart, match="Use --device"), ProcessGroup.join(device):
        pass
