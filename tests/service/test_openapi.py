import subprocess
import sys

from tests.servers import Server
from tests.tiny import photos


def test_no_request_that_schemathesis_makes_up_gets_a_5xx(tmp_path, tiny):
    with Server(tmp_path, "--model", tiny.folder, "--engine", "local") as server:
        server.client("default").teach("a", photos(1))
        options = "--checks not_a_server_error,response_schema_conformance "
        options += "--max-examples 12 --seed 1 --phases fuzzing --no-color"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options.split()]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        assert server.log.count('"status": 200') > 50
        assert '"status": 5' not in server.log
