"""Modes: named, versioned ways to choose from a source. This is what a third party builds on."""

from ctxmode.modes.mode import Mode, NoParams, Request
from ctxmode.settings.files import Section as Params

__all__ = ["Mode", "NoParams", "Params", "Request"]
