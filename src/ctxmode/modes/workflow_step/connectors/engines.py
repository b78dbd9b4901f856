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

_KEY_BYTES = 16


@runtime_checkable
class Engine(Protocol):
    """What an adapter implements."""

    def get_context_slice(self, step_id: str | None, depth: int) -> Mapping[str, Any]:
        """An export, or `current_step`, `previous_steps`, `form` and `attachments`, all unmasked."""


class EngineSettings(Section, frozen=True):
    """A [workflows.NAME] table."""

    adapter: str
    """A class, or a function that makes the adapter, as `package.module:Name`."""
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    """Its keyword arguments."""


def fetch(ref: str, context: Context) -> Capture:
    """Capture `workflow:NAME` through the adapter that the settings name."""
    name = ref.removeprefix("workflow:")
    context.access.check_live(f"the workflow engine {name}")
    settings = context.settings.section("workflows", dict[str, EngineSettings]).get(name)
    if settings is None:
        raise NotFound(
            f"No workflow engine named {name:.80}. Give its `adapter` under [workflows.NAME] in config.toml."
        )
    try:
        engine = resolve_name(settings.adapter)(**settings.options)
    except Exception as error:
        raise Unavailable(f"The adapter {settings.adapter} cannot be loaded: {error}.") from error
    return capture_step(engine, name, context.params)


def capture_step(engine: Engine, name: str, params: Mapping[str, Any]) -> Capture:
    """Ask an adapter for a step, and return its answer as an export."""
    step = None if params.get("step") in (None, "") else str(params["step"])
    depth = str(params.get("depth", 2))
    if not (depth.isascii() and depth.isdigit()):
        raise BadInput(f"A depth is a whole number from 0, not {depth:.40}.")
    answer = _ask(engine, name, step=step, depth=int(depth))
    export = json.loads(json.dumps(answer, default=_as_json))
    if not isinstance(export, dict) or {"steps", "current_step"}.isdisjoint(export):
        raise Unreadable(f"The engine {name} must return a mapping with `current_step` or `steps`.")

    # Versions of one process replace each other in search; parts of it, and unnamed ones, do not.
    origin = ""
    if "steps" not in export:
        if not isinstance(export["current_step"], dict):
            raise NotFound(f"The engine {name} has no step {step or ''}.")
        export["current_step"].setdefault("id", step)
    elif export.get("id"):
        origin = f"workflow:{name}/{export['id']}"
    export.pop("format", None)
    content = json.dumps({"format": FORMAT, "form": {}} | export)
    return Capture(content.encode(), Metadata(name=f"workflow:{name}", origin=origin, kind="docs"))


def _ask(engine: Engine, name: str, *, step: str | None, depth: int) -> Mapping[str, Any]:
    try:
        return engine.get_context_slice(step, depth)
    except CtxmodeError:
        raise
    except Exception as error:
        # An engine's error may quote the form.
        cause = Masker(os.urandom(_KEY_BYTES)).numbers(f"{type(error).__name__}: {error}")
        failure = NotFound if isinstance(error, LookupError) else Unavailable
        wanted = f"step {step}" if step else "step"
        raise failure(f"The engine {name} gave no {wanted} ({cause:.300}).") from error


def _as_json(value: object) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return "data:;base64," + b64encode(value).decode()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Mapping):
        return dict(value)
    return msgspec.to_builtins(value, enc_hook=str)
