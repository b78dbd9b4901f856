"""What `store` keeps between the scripts of one session, which is a conversation known by its id."""

import msgspec

from ctxmode.codemode.tools.tool import KB, MB
from ctxmode.errors import BadInput, Conflict, TooLarge
from ctxmode.store.records import Records, Write

_SPACE = "script-state"
_MOST_VALUE_BYTES = 256 * KB
_MOST_SESSION_BYTES = MB
_LONGEST_SESSION_ID = 200
_ABSENT = 0  # the version of a record that does not exist


class _Saved(msgspec.Struct):
    """A session's record."""

    values: dict[str, str] = {}
    """Each value as JSON."""


def check_session(session: str) -> None:
    """Refuse what cannot be a session's id."""
    is_text = isinstance(session, str) and session.isprintable()
    if not is_text or not 0 < len(session) <= _LONGEST_SESSION_ID:
        raise BadInput(
            f"{session!r:.80} cannot name a session. Use up to {_LONGEST_SESSION_ID} printable characters."
        )


def fork(records: Records, session: str, new: str) -> None:
    """Copy a session's values to a new one."""
    check_session(session)
    check_session(new)
    values, _ = _read(records, session)
    if not _write(records, new, values, over_version=_ABSENT):
        raise Conflict(f"The session {new} already exists. Fork to a new name.")


def all_values(records: Records) -> set[str]:
    """The JSON of every value in every session."""
    values: set[str] = set()
    for record in records.scan(_SPACE):
        values.update(msgspec.json.decode(record.value, type=_Saved).values.values())
    return values


def replace_values(records: Records, replacements: dict[str, str]) -> None:
    """In every session, change these values to others. A key whose value becomes "" is deleted."""
    if not replacements:
        return
    for record in records.scan(_SPACE):
        while True:
            values, version = _read(records, record.key)
            replaced = {key: replacements.get(value, value) for key, value in values.items()}
            kept = {key: value for key, value in replaced.items() if value}
            if kept == values or _write(records, record.key, kept, over_version=version):
                break


class StoredValues:
    """One script's transaction. Nothing is read until it is asked for, and nothing written until `commit`.

    Values are JSON text, and None is an absent one.
    """

    def __init__(self, records: Records, session: str) -> None:
        self._records = records
        self._session = session
        self._snapshot: dict[str, str] | None = None
        self._loaded: dict[str, str | None] = {}  # what the script saw of the snapshot
        self._changes: dict[str, str | None] = {}
        self._size = 0

    def load(self, key: str) -> str | None:
        """A script's `load`."""
        value = self._current(key)
        if key not in self._changes:
            self._loaded[key] = value
        return value

    def store(self, key: str, value: str | None) -> None:
        """A script's `store`."""
        previous = self._current(key)
        if value and len(value.encode()) > _MOST_VALUE_BYTES:
            limit = f"{_MOST_VALUE_BYTES // KB} KiB a value"
            raise TooLarge(f"The value of {key!r:.80} is over store's limit of {limit}.")
        size = self._size - _size_of(key, previous) + _size_of(key, value)
        _check_size(size)
        self._size = size
        self._changes[key] = value
        if value is None and key not in (self._snapshot or ()):
            del self._changes[key]  # or endless deletions would fill the memory

    def commit(self) -> None:
        """Apply the changes over whatever other scripts have committed meanwhile.

        Raises:
            Conflict: One of them changed a value that this script loaded, so its update would be lost.
            TooLarge: The session's values would pass their limit.
        """
        while self._changes:
            saved, version = _read(self._records, self._session)
            for key, value in self._loaded.items():
                if saved.get(key) != value:
                    raise Conflict(
                        f"Another script changed {key!r:.80} after this one loaded it, so nothing was "
                        "stored. Load it and store it again."
                    )
            merged = saved | self._changes
            values = {key: value for key, value in merged.items() if value is not None}
            _check_size(_total_size(values))
            if _write(self._records, self._session, values, over_version=version):
                return

    def _current(self, key: str) -> str | None:
        if not isinstance(key, str):
            raise BadInput("The key of store and load is a string.")
        if self._snapshot is None:
            self._snapshot, _ = _read(self._records, self._session)
            self._size = _total_size(self._snapshot)
        return self._changes.get(key, self._snapshot.get(key))


def _read(records: Records, session: str) -> tuple[dict[str, str], int]:
    """A session's values, and their version."""
    record = records.get(_SPACE, session)
    if record is None:
        return {}, _ABSENT
    return msgspec.json.decode(record.value, type=_Saved).values, record.version


def _write(records: Records, session: str, values: dict[str, str], *, over_version: int) -> bool:
    content = msgspec.json.encode(_Saved(values))
    (was_written,) = records.put(Write(_SPACE, session, content, expect=over_version))
    return was_written


def _size_of(key: str, value: str | None) -> int:
    if value is None:
        return 0
    return len(key.encode()) + len(value.encode())


def _total_size(values: dict[str, str]) -> int:
    return sum(_size_of(key, value) for key, value in values.items())


def _check_size(size: int) -> None:
    if size > _MOST_SESSION_BYTES:
        limit = f"{_MOST_SESSION_BYTES // MB} MiB a session"
        raise TooLarge(f"That passes store's limit of {limit}. store(key, undefined) deletes.")
