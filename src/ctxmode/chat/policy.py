from ctxmode.chat.window.modes import MODES

__all__ = ["MODES"]
