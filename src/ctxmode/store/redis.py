"""Envelopes on Redis or Valkey, Cluster included: with atomic compare-and-set and native expiry."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import product
from typing import Any

from ctxmode.errors import BadInput, MissingExtra, Unavailable
from ctxmode.store.records import NO_LIMIT, Record, Write

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise MissingExtra("Keeping envelopes on Redis", "redis") from None

_FAILURES = (redis.RedisError, redis.exceptions.RedisClusterException)
_TIMEOUT_SECONDS = 3
_KEYS_AT_ONCE = 1000
_DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
_Command = tuple[object, ...]
# A record is one string: its version, its expiry in milliseconds (0 for none), then its value.
_PUT = """
local version = tonumber(string.match(redis.call('GETRANGE', KEYS[1], 0, 20), '^%d+') or '0')
if ARGV[2] ~= '' and tonumber(ARGV[2]) ~= version then return 0 end
redis.call('SET', KEYS[1], string.format('%d %s ', version + 1, ARGV[3]) .. ARGV[1])
if ARGV[3] ~= '0' then redis.call('PEXPIREAT', KEYS[1], ARGV[3]) end
return 1
"""


class RedisRecords:
    """`Records` under one prefix of a server's keys."""

    def __init__(self, url: str, *, cluster: bool, prefix: str) -> None:
        self._url = url
        self._is_cluster = cluster
        self._prefix = prefix

    def get(self, space: str, key: str) -> Record | None:
        with self._client() as client:
            return _record(key, client.get(self._name(space, key)))

    def get_many(self, space: str, keys: Sequence[str]) -> list[Record | None]:
        if not keys:
            return []
        names = [self._name(space, key) for key in keys]
        with self._client() as client:
            get_all = client.mget_nonatomic if self._is_cluster else client.mget
            return list(map(_record, keys, get_all(names)))

    def put(self, *writes: Write) -> list[bool]:
        """A pipeline for each node, as a cluster's own sends a write again when its reply is lost."""
        outcomes = [False] * len(writes)
        with self._client() as client:
            for node, commands in self._commands_by_node(client, writes).items():
                pipeline = node.pipeline(transaction=False)
                for command in commands.values():
                    pipeline.execute_command(*command)
                for number, reply in zip(commands, pipeline.execute(raise_on_error=False), strict=True):
                    if isinstance(reply, redis.exceptions.AskError):  # its slot moved, so it was not made
                        reply = client.execute_command(*commands[number])
                    elif isinstance(reply, Exception):
                        raise reply
                    outcomes[number] = bool(reply)
        return outcomes

    def scan(
        self, space: str, prefix: str = "", *, after: str = "", limit: int = NO_LIMIT, reverse: bool = False
    ) -> list[Record]:
        keys = sorted({key for key in self._keys(space, prefix) if not after or key > after}, reverse=reverse)
        return [record for record in self.get_many(space, keys[:limit]) if record]

    def delete(self, space: str, key: str, *, prefix: bool = False) -> int:
        with self._client() as client:
            keys = self._keys(space, key) if prefix else [key]
            return sum(client.delete(self._name(space, each)) for each in keys)

    def spaces(self) -> list[str]:
        return sorted({name.partition(" ")[0] for name in self._names(self._prefix)})

    def restore(self, space: str, records: Iterable[Record]) -> int:
        count = 0
        with self._client() as client:
            for key, value, version, expires in records:
                deadline = _milliseconds(expires)
                stored = b"%d %d %b" % (version, deadline, value)
                client.set(self._name(space, key), stored, pxat=deadline or None)
                count += 1
        return count

    def durability_faults(self) -> list[str]:
        """The settings under which this server can lose a write that it acknowledged."""
        faults = set()
        with self._client() as client:
            nodes = map(client.get_redis_connection, client.get_nodes()) if self._is_cluster else [client]
            for node, (name, wanted) in product(nodes, _DURABLE.items()):
                try:
                    value = node.config_get(name).get(name)
                except redis.ResponseError:  # as on most hosted servers
                    needed = ", ".join(map(" ".join, _DURABLE.items()))
                    return [f"Redis does not allow CONFIG GET; check by other means that it has {needed}"]
                if value != wanted:
                    faults.add(f"{name} is {value}; set it to {wanted}")
        return sorted(faults)

    def _commands_by_node(self, client: Any, writes: Sequence[Write]) -> dict[Any, dict[int, _Command]]:
        """The command for each write, by the node that holds its key and by its number."""
        by_node: dict[Any, dict[int, _Command]] = {}
        for number, write in enumerate(writes):
            name = self._name(write.space, write.key)
            node = client
            if self._is_cluster:
                node = client.get_redis_connection(client.get_node_from_key(name))
            expect = "" if write.expect is None else write.expect
            command = ("EVAL", _PUT, 1, name, write.value, expect, _milliseconds(write.expires))
            by_node.setdefault(node, {})[number] = command
        return by_node

    def _name(self, space: str, key: str) -> str:
        return f"{self._prefix}{space} {key}"

    def _keys(self, space: str, prefix: str) -> list[str]:
        return [prefix + rest for rest in self._names(self._name(space, prefix))]

    def _names(self, start: str) -> list[str]:
        """What follows `start` in each name that has it."""
        pattern = re.sub(r"[\\*?[\]]", r"\\\g<0>", start) + "*"
        with self._client() as client:
            names = client.scan_iter(pattern, count=_KEYS_AT_ONCE)
            return [name.decode().removeprefix(start) for name in names]

    @contextmanager
    def _client(self) -> Iterator[Any]:
        client = None
        try:
            client = _connect(self._url, self._is_cluster)
            yield client
        except _FAILURES as error:
            with suppress(*_FAILURES):
                if client and self._is_cluster:
                    # The nodes that it knows say who took over, even if the one in the settings is gone.
                    client.nodes_manager.initialize()
                elif client:
                    # After a failover the address leads to a new master, but open connections do not.
                    client.connection_pool.disconnect(inuse_connections=False)
            raise Unavailable(f"Redis cannot be used now: {error}. Try again shortly.") from error
        except AttributeError as error:
            # redis-py knows only the nodes that hold a slot, and takes None for any other that it is sent to.
            if self._is_cluster and error.obj is None:
                raise Unavailable("Redis is moving data to a new node. Try again shortly.") from error
            raise


@cache
def _connect(url: str, is_cluster: bool) -> Any:
    # A write whose reply was lost must not be sent again: it would seem to have lost its race.
    client_type = redis.RedisCluster if is_cluster else redis.Redis
    try:
        return client_type.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:  # its words can quote a password
        raise BadInput("The setting `store.redis` is wrong. Write it as redis://HOST:6379.") from None


def _milliseconds(expires: float | None) -> int:
    return int((expires or 0) * 1000)


def _record(key: str, stored: bytes | None) -> Record | None:
    if stored is None:
        return None
    version, expires, value = stored.split(b" ", 2)
    return Record(key, value, int(version), int(expires) / 1000 or None)
