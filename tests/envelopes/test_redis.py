"""What a Redis server does that the other stores do not."""

import signal
import threading

import pytest

from ctxmode.errors import BadInput, Unavailable
from ctxmode.store import redis
from ctxmode.store.records import Write
from tests import servers


@pytest.fixture(autouse=True)
def _has_redis(require):
    require(servers.program("redis-server"), "Redis")


@pytest.fixture(scope="module")
def cluster():
    """Two masters. The first has every slot but one."""
    first, second = (
        servers.Redis("--cluster-enabled", "yes", "--cluster-port", str(servers.free_port()))
        for _ in range(2)
    )
    with first, second:
        first.ask("CLUSTER", "ADDSLOTS", *range(1, 16384))
        second.ask("CLUSTER", "ADDSLOTS", 0)
        first.ask("CLUSTER", "MEET", "127.0.0.1", second.port, second.options[-1])
        for node in (first, second):
            servers.eventually(lambda node=node: "cluster_state:ok" in node.ask("CLUSTER", "INFO"))
        yield first, second


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="it pauses a process")
def test_a_write_whose_reply_is_late_is_never_told_that_it_lost(cluster):
    node = cluster[0]
    records = redis.RedisRecords(f"{node.url}?socket_timeout=1", cluster=True, prefix="")
    records.put(Write("s", "late", b"1"))
    node.process.send_signal(signal.SIGSTOP)
    (waking := threading.Timer(1.5, node.process.send_signal, [signal.SIGCONT])).start()
    with pytest.raises(Unavailable):
        records.put(Write("s", "late", b"2", expect=1))
    waking.join()
    assert servers.eventually(lambda: records.get("s", "late").version == 2)


def test_a_write_follows_a_slot_that_is_moving(cluster):
    first, second = cluster
    records = redis.RedisRecords(first.url, cluster=True, prefix="")
    records.get("s", "moving")
    slot, ids = first.ask("CLUSTER", "KEYSLOT", "s moving"), [node.ask("CLUSTER", "MYID") for node in cluster]
    second.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", ids[0])
    first.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", ids[1])
    assert records.put(Write("s", "moving", b"1", expect=0), Write("s", "other", b"", expect=1)) == [
        True,
        False,
    ]
    for node in (second, first):
        node.ask("CLUSTER", "SETSLOT", slot, "NODE", ids[1])
    assert records.put(Write("s", "moving", b"2", expect=1)) == [True]
    assert records.get("s", "moving").value == b"2"


def test_a_slot_that_is_moving_to_a_new_empty_node_is_unavailable_until_it_has_moved(cluster):
    first = cluster[0]
    records = redis.RedisRecords(first.url, cluster=True, prefix="")
    slot = first.ask("CLUSTER", "KEYSLOT", "s new")
    with servers.Redis("--cluster-enabled", "yes", "--cluster-port", str(servers.free_port())) as new:
        first.ask("CLUSTER", "MEET", "127.0.0.1", new.port, new.options[-1])
        servers.eventually(lambda: "cluster_state:ok" in new.ask("CLUSTER", "INFO"))
        ids = [node.ask("CLUSTER", "MYID") for node in (first, new)]
        new.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", ids[0])
        first.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", ids[1])
        for use in (lambda: records.put(Write("s", "new", b"1")), lambda: records.get_many("s", ["new"])):
            with pytest.raises(Unavailable):
                use()
        for node in (new, first):
            node.ask("CLUSTER", "SETSLOT", slot, "NODE", ids[1])
        assert records.put(Write("s", "new", b"1", expect=0)) == [True]


def test_a_hosted_server_a_demoted_master_and_a_wrong_url():
    with servers.Redis("--rename-command", "CONFIG", "") as server, servers.Redis() as master:
        records = redis.RedisRecords(server.url, cluster=False, prefix="")
        assert "appendfsync always" in records.durability_faults()[0]
        server.ask("REPLICAOF", "127.0.0.1", master.port)
        with pytest.raises(Unavailable, match="read only"):
            records.put(Write("s", "k", b""))
        servers.eventually(lambda: server.ask("INFO")["connected_clients"] == 1)  # only the one that asks
    with pytest.raises(BadInput, match=r"store\.redis"):
        redis.RedisRecords("cache:6379", cluster=False, prefix="").get("s", "k")
