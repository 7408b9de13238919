"""Several servers on one Redis, behind Sentinel and on a Cluster."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis

from newkind import CannotStart, Unauthorized, Unavailable
from newkind.store.redis.database import Database
from tests.servers import Server, eventually, free_port, own_redis
from tests.tiny import photo, photos
from tests.traffic import UNHARMED, Traffic

PASSWORD = "p@ss/word"
IN_URL = "p%40ss%2Fword"
SECURED = ("--requirepass", PASSWORD, "--masterauth", PASSWORD, "--repl-diskless-sync-delay", 0)
DOCUMENTED_ACL = re.search(r"ACL SETUSER [^`]*", (Path(__file__).parents[2] / "docs/operations.md").read_text())[
    0
].split()


def replica(folder, tiny, url, *more):
    return Server(folder, "--model", tiny.folder, "--engine", "local", "--quiet", "--redis-url", url, *more)


def node(port):
    return redis.Redis(port=port, password=PASSWORD, protocol=2, decode_responses=True)


@pytest.fixture(scope="module")
def trio(tmp_path_factory, tiny):
    """Three replicas, which share a bundle folder, and their Redis."""
    folder = tmp_path_factory.mktemp("trio")
    with ExitStack() as stack:
        port, _ = stack.enter_context(own_redis(folder / "redis", *SECURED))
        url = f"redis://:{IN_URL}@127.0.0.1:{port}"
        servers = [
            stack.enter_context(replica(folder / str(n), tiny, url, "--bundle-dir", folder / "bundles"))
            for n in range(3)
        ]
        yield servers, node(port)


def test_a_class_taught_on_one_replica_is_in_the_next_answer_of_the_others(trio, collection):
    servers, store = trio
    clients = [server.client(collection) for server in servers]
    for n in range(60):
        if n % 10 == 5:
            store.client_kill_filter(_type="normal")
        clients[n % 3].teach(str(n), [photo(n)])
        for other in (clients[(n + 1) % 3], clients[(n + 2) % 3]):
            assert other.classify(photo(n), only=[str(n)]).candidates[0].similarity == pytest.approx(1, abs=1e-3)


def test_writers_on_all_replicas_lose_nothing(trio, collection):
    clients = [server.client(collection) for server in trio[0]]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: clients[n % 3].teach("one", [photo(1, n)]), range(60)))
    assert [each.examples for each in clients[0].classes()] == [60]


def test_keys_the_inbox_and_upgrades_hold_across_replicas(trio, collection, other_tiny):
    servers, _ = trio
    first, second, third = (server.client(collection) for server in servers)
    first.teach("a", photos(1))
    key = first.create_key("classify")
    second.configure(inbox=True)
    servers[2].client(collection, key=key.key).classify(photo(4))
    assert [len(group) for group in first.inbox()] == [1]
    second.revoke_key(key.id)
    with pytest.raises(Unauthorized):
        servers[2].client(collection, key=key.key).classes()
    first.start_upgrade(second.add_extractor(other_tiny.folder).id, switch=True)
    assert third.wait_for_upgrade().extractor == other_tiny.identity
    assert first.classify(photo(1, 9)) == second.classify(photo(1, 9)) == third.classify(photo(1, 9))


def test_a_classify_costs_one_redis_command_whatever_the_replicas_and_classes(trio, collection):
    servers, store = trio
    clients = [server.client(collection) for server in servers]

    def commands(clients):
        for client in clients:
            client.classify(photo(1))
        with store.monitor() as monitor:
            for client in clients:
                client.classify(photo(1))
            store.echo("end")
            seen = iter(lambda: monitor.next_command()["command"], "ECHO end")
            return sum(collection in line and line.startswith("EVAL") for line in seen) / len(clients)

    clients[0].teach("0", photos(0))
    assert commands(clients[:1]) == 1
    for n in range(1, 30):
        clients[0].teach(str(n), [photo(n)])
    assert commands(clients) == 1


def test_the_documented_acl_is_enough(tmp_path, tiny, other_tiny):
    with own_redis(tmp_path / "redis") as (port, _):
        owner = redis.Redis(port=port, protocol=2)
        owner.execute_command(*DOCUMENTED_ACL)
        with replica(tmp_path, tiny, f"redis://newkind:PASSWORD@127.0.0.1:{port}/1") as server:
            client = server.client("a", retries=0)
            taught = client.teach("a", photos(1))
            client.configure(inbox=True, inbox_days=2)
            client.classify(photo(4))
            client.configure(inbox_days=1)
            client.teach_from_inbox("b", [client.inbox()[0][0].id])
            client.start_upgrade(client.add_extractor(other_tiny.folder).id, switch=True)
            client.wait_for_upgrade()
            client.delete_class(taught.id)
            client.export(tmp_path / "a.zip")
            client.import_(tmp_path / "a.zip", replace=True)
            client.revoke_key(client.create_key("teach").id)
            assert server.metric("newkind_examples") == 1
            client.delete_collection("a")
        assert owner.execute_command("ACL", "LOG") == []


def test_a_redis_with_replicas_but_without_wait_is_refused_at_the_start(tmp_path):
    with (
        own_redis(tmp_path / "a", *SECURED) as (port, _),
        own_redis(tmp_path / "b", *SECURED, "--replicaof", "127.0.0.1", port),
    ):
        eventually(lambda: node(port).info("replication").get("slave0", {}).get("state") == "online")
        database = Database(f"redis://:{IN_URL}@127.0.0.1:{port}")
        database.require_wait()
        node(port).execute_command("ACL", "SETUSER", "default", "-wait")
        with pytest.raises(CannotStart, match="WAIT"):
            database.require_wait()


def test_sentinel_failovers_lose_no_acknowledged_example(tmp_path, tiny):
    with ExitStack() as stack:
        first, _ = stack.enter_context(own_redis(tmp_path / "a", *SECURED))
        second, process = stack.enter_context(own_redis(tmp_path / "b", *SECURED, "--replicaof", "127.0.0.1", first))
        eventually(lambda: node(first).info("replication").get("slave0", {}).get("state") == "online")
        (config := tmp_path / "sentinel.conf").write_text(
            f"requirepass watch\nsentinel monitor main 127.0.0.1 {first} 1\nsentinel auth-pass main {PASSWORD}\n"
            "sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 2000\n"
        )
        port, _ = stack.enter_context(own_redis(tmp_path / "s", config, "--sentinel"))
        sentinel = redis.Redis(port=port, password="watch", protocol=2, decode_responses=True)

        def follows(primary):
            return any(
                each.get("master-port") == primary and each.get("master-link-status") == "ok"
                for each in sentinel.sentinel_slaves("main")
            )

        url = f"redis+sentinel://:{IN_URL}@127.0.0.1:{free_port()},127.0.0.1:{port}/main?sentinel_password=watch"
        client = stack.enter_context(replica(tmp_path, tiny, url)).client(retries=0)
        with Traffic(client) as traffic:
            traffic.await_writes()
            eventually(lambda: follows(first))
            sentinel.execute_command("SENTINEL", "FAILOVER", "main")  # The old primary lives on, and takes writes.
            eventually(lambda: follows(second))
            traffic.await_writes()
            process.kill()
            eventually(lambda: sentinel.sentinel_master("main")["port"] == first)
            traffic.await_writes()
        assert traffic.audit() == UNHARMED


def test_resharding_a_cluster_loses_no_acknowledged_example(tmp_path, tiny, collection):
    with ExitStack() as stack:
        buses = [free_port(), free_port()]
        options = (*SECURED, "--cluster-enabled", "yes", "--cluster-port")
        ports = [stack.enter_context(own_redis(tmp_path / str(bus), *options, bus))[0] for bus in buses]
        nodes = [node(port) for port in ports]
        nodes[0].execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 8191)
        nodes[1].execute_command("CLUSTER", "ADDSLOTSRANGE", 8192, 16383)
        nodes[0].execute_command("CLUSTER", "MEET", "127.0.0.1", ports[1], buses[1])
        eventually(lambda: all("state:ok" in each.execute_command("CLUSTER", "INFO") for each in nodes))
        for each in nodes:
            each.execute_command(*DOCUMENTED_ACL)
        server = stack.enter_context(replica(tmp_path, tiny, f"redis+cluster://newkind:PASSWORD@127.0.0.1:{ports[0]}"))
        slot = nodes[0].execute_command("CLUSTER", "KEYSLOT", collection)
        ids = [each.execute_command("CLUSTER", "MYID") for each in nodes]

        def move(source, target):
            """As `redis-cli --cluster reshard` does."""
            nodes[target].execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", ids[source])
            nodes[source].execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", ids[target])
            while keys := nodes[source].execute_command("CLUSTER", "GETKEYSINSLOT", slot, 1):
                nodes[source].migrate("127.0.0.1", ports[target], keys, 0, 5000, auth=PASSWORD)
            for each in (target, source):
                nodes[each].execute_command("CLUSTER", "SETSLOT", slot, "NODE", ids[target])

        with Traffic(server.client(collection, retries=0)) as traffic:
            for turn in range(4):
                traffic.await_writes(10)
                source = (slot // 8192 + turn) % 2
                move(source, 1 - source)
            traffic.await_writes()
        assert traffic.audit() == UNHARMED
        assert traffic.outcomes["unavailable"] == 0
        for name in ("a", "b"):  # Their slots lie on different nodes.
            server.client(name).teach("x", photos(1))
        assert [len(each.keys("*{[ab]}:state")) for each in nodes] == [1, 1]
        assert len(server.client().collections()) == 3


@pytest.mark.parametrize("topology", ["", "+sentinel", "+cluster"])
def test_tls_is_verified(tmp_path, topology):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate]
    tls += ["--tls-auth-clients", "no", "--tls-replication", "yes", "--tls-cluster", "yes"]
    clustered = ("--cluster-enabled", "yes", "--cluster-port", free_port(), "--cluster-announce-ip", "127.0.0.1")
    with ExitStack() as stack:
        options = (*tls, "--tls-port", port, *SECURED, *(clustered if topology == "+cluster" else ()))
        plain, _ = stack.enter_context(own_redis(tmp_path, *options))
        place = f"127.0.0.1:{port}"
        if topology == "+cluster":
            node(plain).execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
            eventually(lambda: "state:ok" in node(plain).execute_command("CLUSTER", "INFO"))
        elif topology:
            (config := tmp_path / "sentinel.conf").write_text(
                f"sentinel monitor main 127.0.0.1 {port} 1\nsentinel auth-pass main {PASSWORD}\n"
            )
            port = free_port()
            stack.enter_context(own_redis(tmp_path / "s", config, "--sentinel", *tls, "--tls-port", port))
            place = f"127.0.0.1:{port}/main"
        url = f"rediss{topology}://:{IN_URL}@{place}"
        trusting = Database(f"{url}?ssl_ca_certs={certificate}")
        trusting.write("SET", "a", "b")
        assert trusting.read("GET", "a") == b"b"
        with pytest.raises(Unavailable):
            Database(url).check()
