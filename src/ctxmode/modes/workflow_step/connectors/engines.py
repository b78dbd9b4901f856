"""Any engine, through an adapter with one method."""

import json
import os
from base64 import b64encode
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

import msgspec

from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, CtxmodeError, NotFound, Unavailable, Unreadable
from ctxmode.masking.personal import Masker
from ctxmode.modes.workflow_step.readers.process import FORMAT
from ctxmode.settings.files import Section
from ctxmode.types import Capture, Metadata


@runtime_checkable
class Engine(Protocol):
    def get_context_slice(self, step_id: str | None, depth: int) -> Mapping[str, Any]:
        """An export, or `current_step`, `previous_steps`, `form` and `attachments`, all unmasked."""


class EngineSettings(Section, frozen=True):
    adapter: str
    """A class, or a function that makes the adapter, as `package.module:Name`."""
    options: dict[str, Any] = {}  # noqa: RUF012
    """Its keyword arguments."""


def fetch(ref: str, context: Context) -> Capture:
    name = ref.removeprefix("workflow:")
    context.access.check_live(f"the workflow engine {name}")
    engines = context.settings.section("workflows", dict[str, EngineSettings])
    if name not in engines:
        raise NotFound(
            f"No workflow engine named {name[:80]}. Give its `adapter` under [workflows.NAME] in config.toml."
        )
    try:
        engine = resolve_name(engines[name].adapter)(**engines[name].options)
    except Exception as error:
        raise Unavailable(f"The adapter {engines[name].adapter} cannot be loaded: {error}.") from error
    return ask(engine, name, context.params)


def ask(engine: Engine, name: str, params: Mapping[str, Any]) -> Capture:
    step = None if params.get("step") in (None, "") else str(params["step"])
    depth = str(params.get("depth", 2))
    if not (depth.isascii() and depth.isdigit()):
        raise BadInput(f"A depth is a whole number from 0, not {depth[:40]}.")
    try:
        answer = engine.get_context_slice(step, int(depth))
    except CtxmodeError:
        raise
    except Exception as error:
        cause = Masker(os.urandom(16)).numbers(f"{type(error).__name__}: {error}")[:300]
        failure = NotFound if isinstance(error, LookupError) else Unavailable
        raise failure(f"The engine {name} gave no {f'step {step}' if step else 'step'} ({cause}).") from error
    export = json.loads(json.dumps(answer, default=_plain))
    if not isinstance(export, dict) or {"steps", "current_step"}.isdisjoint(export):
        raise Unreadable(f"The engine {name} must return a mapping with `current_step` or `steps`.")
    if is_partial := "steps" not in export:
        if not isinstance(current := export.pop("current_step"), dict):
            raise NotFound(f"The engine {name} has no step {step or ''}.")
        export["steps"] = [*(export.pop("previous_steps", None) or ()), {"id": step} | current]
    # Versions of one process replace each other in search; parts of it, and unnamed ones, do not.
    origin = "" if is_partial or not export.get("id") else f"workflow:{name}/{export['id']}"
    content = json.dumps({"format": FORMAT, "form": {}} | export | {"format": FORMAT})
    return Capture(content.encode(), Metadata(f"workflow:{name}", origin, "docs"))


def _plain(value: object) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return "data:;base64," + b64encode(value).decode()
    if dump := getattr(value, "model_dump", None):
        return dump()
    return dict(value) if isinstance(value, Mapping) else msgspec.to_builtins(value, enc_hook=str)
