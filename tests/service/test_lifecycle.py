"""Starting and stopping."""

import json
import re
import shutil
import signal
import socket
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
import redis

from newkind.model.bundle import BASE_CLASSES, Bundle
from tests.servers import Server, eventually, newkind, own_redis
from tests.tiny import photo, photos, scores


def gone(processes):
    return not psutil.wait_procs(processes, timeout=0)[1] or all(
        not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes
    )


def test_every_way_of_stopping_leaves_nothing_running_and_changes_no_answer(tmp_path, tiny):
    before, port = None, 0
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        with Server(tmp_path, "--model", tiny.folder, "--port", port, "--workers", 1) as server:
            client, port = server.client("default"), urlsplit(server.url).port
            if before is None:
                client.teach("a", photos(1))
                client.teach("b", photos(2))
                before = scores(client)
            assert scores(client) == before
            started, private = server.processes(), Path(server.processes("jvm")[0].cwd())
            server.process.send_signal(number)
            assert server.process.wait(60) == (-number if number == signal.SIGKILL else 0)
            eventually(lambda started=started, private=private: gone(started) and not private.exists())
            assert list(server.work.iterdir()) == []


def test_a_stop_finishes_the_request_in_flight(tmp_path, tiny):
    with Server(tmp_path, "--model", tiny.folder, "--engine", "local") as server:
        server.client("default").teach("a", photos(1))
        address, body = ("127.0.0.1", urlsplit(server.url).port), photo(1, 9)
        with socket.create_connection(address) as upload:
            head = f"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
            upload.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in upload.recv(999)
            server.process.terminate()
            eventually(lambda: not server.is_ready())
            upload.sendall(body)
            assert b'"label":"a"' in upload.makefile("rb").read()


def test_only_the_owner_can_reach_redis_and_the_workers(torchserve_server):
    server = torchserve_server
    private = Path(server.processes("jvm")[0].cwd())
    assert {stat.S_IMODE(path.stat().st_mode) for path in (private, server.data)} == {0o700}
    assert server.redis().config_get("port", "appendfsync", "appendonly") == {
        "port": "0",
        "appendfsync": "always",
        "appendonly": "yes",
    }
    ports = [c.laddr for p in server.processes() for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert {address.ip.removeprefix("::ffff:") for address in ports} == {"127.0.0.1"}
    token = json.loads((private / "key_file.json").read_text())["inference"]["key"]
    with httpx.Client(transport=httpx.HTTPTransport(uds=str(private / "torchserve.sock"))) as direct:
        url = "http://localhost/predictions/newkind"
        assert "Token" in direct.put(url, content=photo(1)).text
        assert direct.put(url, content=photo(1), headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_where_torchserve_cannot_run_the_local_engine_takes_its_place_unless_it_was_asked_for(tmp_path, tiny):
    no_sockets = {"JAVA_TOOL_OPTIONS": "-Dio.netty.transport.noNative=true"}
    with Server(tmp_path, "--model", tiny.folder, "--workers", 1, env=no_sockets) as server:
        assert (server.client().teach("a", photos(1)).added, server.processes("jvm")) == (5, [])
    options = "--port", 0, "--data-dir", server.data, "--workers", 1, "--engine", "torchserve"
    done = newkind("serve", *options, env=no_sockets)
    assert (done.returncode, "Invalid configuration" in done.stderr) == (1, True)


def test_a_server_survives_an_odd_temporary_folder_and_the_removal_of_its_own(tmp_path, tiny):
    with (
        tempfile.TemporaryDirectory(prefix="临时 ") as odd,
        Server(tmp_path, "--model", tiny.folder, "--workers", 1, env={"TMPDIR": odd}) as server,
    ):
        client = server.client(retries=0)
        client.teach("a", photos(1))
        shutil.rmtree(server.processes("jvm")[0].cwd())
        eventually(lambda: server.output.count("ready at") == 2)
        assert client.classify(photo(1, 9)).label == "a"


def test_base_classes_arrive_once(tmp_path, tiny, client, taught):
    folder = shutil.copytree(tiny.folder, tmp_path / "bundle")
    client.export(folder / BASE_CLASSES)
    Bundle.seal(folder, tiny.manifest)
    with Server(tmp_path, "--model", folder, "--engine", "local") as server:
        assert scores(server.client("default")) == scores(client)
        server.client("default").delete_class(taught["kind 1"].id)
    with Server(tmp_path, "--model", folder, "--engine", "local") as server:
        assert [(each.label, each.examples) for each in server.client("default").classes()] == [
            ("kind 2", 5),
            ("kind 3", 5),
        ]


def test_each_obstacle_to_starting_gets_one_clear_line(tmp_path, tiny, local_server):
    damaged = shutil.copytree(tiny.folder, tmp_path / "damaged")
    (damaged / "model.onnx").write_bytes(b"short")
    with (
        own_redis(tmp_path / "evicting", "--maxmemory-policy", "allkeys-lru") as (evicting, _),
        own_redis(tmp_path / "newer") as (newer, _),
        own_redis(tmp_path / "locked", "--requirepass", "right") as (locked, _),
    ):
        redis.Redis(port=newer).set("newkind:format", 2)
        obstacles = {
            "another --port": ["--port", urlsplit(local_server.url).port],
            "in use by another newkind": ["--data-dir", local_server.data],
            "model.onnx is missing or changed": ["--model", damaged],
            "noeviction": ["--redis-url", f"redis://127.0.0.1:{evicting}"],
            "Upgrade newkind": ["--redis-url", f"redis://127.0.0.1:{newer}"],
            "refused the user or password": ["--redis-url", f"redis://:hunter2@127.0.0.1:{locked}"],
            "TLS option": ["--redis-url", f"redis://127.0.0.1:{newer}?ssl_ca_certs=ca.pem"],
            "malformed": ["--redis-url", "redis://:hunter2/@127.0.0.1"],
        }

        def start(numbered):
            usual = ["--port", 0, "--data-dir", tmp_path / str(numbered[0]), "--model", tiny.folder]
            return newkind("serve", *usual, *numbered[1])

        with ThreadPoolExecutor(2) as pool:
            for advice, done in zip(obstacles, pool.map(start, enumerate(obstacles.values())), strict=True):
                assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
                assert advice in done.stderr
                assert "hunter2" not in done.stderr


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/docs", "/openapi.json"])
def test_the_fixed_routes_answer(http, path):
    assert http.get(path).status_code == 200


def test_the_api_docs_link_to_nothing_above_their_own_folder(http):
    links = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", http.get("/docs").text)
    assert [(link[0] != "/", http.get(link).status_code) for link in links] == [(True, 200)] * 4
    assert http.get("/openapi.json").json()["servers"] == [{"url": "."}]


def test_requests_show_in_the_metrics_and_the_log(server, http, taught):
    samples = ['newkind_answers_total{answer="unknown"}', 'newkind_stage_seconds_count{stage="embed"}']
    samples += ['newkind_requests_total{route="POST /v1/classify",status="200"}']
    before = list(map(server.metric, samples))
    reply = http.post("/v1/classify", content=photo(4))
    assert [server.metric(sample) - earlier for sample, earlier in zip(samples, before, strict=True)] == [1, 1, 1]
    assert server.metric("newkind_classes") >= 3
    (entry,) = [json.loads(line) for line in server.log.splitlines() if reply.headers["x-request-id"] in line]
    assert (entry["route"], entry["status"]) == ("POST /v1/classify", 200)
