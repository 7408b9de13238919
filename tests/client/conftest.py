import pytest
from typer.testing import CliRunner

from newkind.cli import app
from tests.tiny import photo


@pytest.fixture
def run(server, collection):
    def run(*arguments, status=0):
        environment = {"NEWKIND_URL": server.url, "NEWKIND_COLLECTION": collection}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Saves `photo(kind, shot)` under a name, in a new working folder."""
    monkeypatch.chdir(tmp_path)

    def save(name, kind, shot=0):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(photo(kind, shot))
        return name

    return save
