"""What `store` keeps between scripts. A session is one branch of history, and a fork starts another."""

import msgspec

from ctxmode.errors import BadInput, Conflict, TooLarge
from ctxmode.store.records import Records, Write

_SPACE = "script-state"
_MOST_VALUE, _MOST_TOTAL = 256 << 10, 1 << 20  # bytes


class _Saved(msgspec.Struct):
    values: dict[str, str] = {}
    """Each value as JSON."""


def _checked_session(name: str) -> str:
    if not (isinstance(name, str) and name and name.isprintable() and len(name) <= 200):
        raise BadInput(f"{name!r:.80} cannot name a session. Use up to 200 printable characters.")
    return name


def fork(records: Records, session: str, new: str) -> None:
    found = records.get(_SPACE, _checked_session(session))
    saved = found.value if found else msgspec.json.encode(_Saved())
    if not records.put(Write(_SPACE, _checked_session(new), saved, expect=0))[0]:
        raise Conflict(f"The session {new} already exists. Fork to a new name.")


class State:
    """One script's view. Nothing is read until it is asked for, and nothing written until `commit`."""

    def __init__(self, records: Records, session: str) -> None:
        self._records, self._session = records, _checked_session(session)
        self._values: dict[str, str] | None = None
        self._changes: dict[str, str | None] = {}
        self._size = 0

    def load(self, key: str) -> str | None:
        if not isinstance(key, str):
            raise BadInput("The key of store and load is a string.")
        if self._values is None:
            self._values = self._read()[0]
            self._size = _total(self._values)
        return self._changes.get(key, self._values.get(key))

    def store(self, key: str, value: str | None) -> None:
        before = self.load(key)
        if value and len(value.encode()) > _MOST_VALUE:
            raise TooLarge(
                f"The value of {key[:80]!r} is over store's limit of {_MOST_VALUE >> 10} KiB a value."
            )
        size = self._size - _size(key, before) + _size(key, value)
        _check_total(size)
        self._size, self._changes[key] = size, value
        if value is None and key not in (self._values or ()):
            del self._changes[key]

    def commit(self) -> None:
        """Apply the changes over whatever other scripts have committed meanwhile."""
        while self._changes:
            saved, version = self._read()
            values = {key: value for key, value in (saved | self._changes).items() if value is not None}
            _check_total(_total(values))
            write = Write(_SPACE, self._session, msgspec.json.encode(_Saved(values)), version)
            if self._records.put(write)[0]:
                return

    def _read(self) -> tuple[dict[str, str], int]:
        found = self._records.get(_SPACE, self._session)
        return (msgspec.json.decode(found.value, type=_Saved).values, found.version) if found else ({}, 0)


def _size(key: str, value: str | None) -> int:
    return 0 if value is None else len(key.encode()) + len(value.encode())


def _total(values: dict[str, str]) -> int:
    return sum(_size(*pair) for pair in values.items())


def _check_total(size: int) -> None:
    if size > _MOST_TOTAL:
        raise TooLarge(
            f"That passes store's limit of {_MOST_TOTAL >> 20} MiB a session. store(key, undefined) deletes."
        )
