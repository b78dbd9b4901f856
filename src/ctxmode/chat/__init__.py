"""Conversation windows that remember, fit and stay cached."""

from ctxmode.chat.events import Usage
from ctxmode.chat.explanations import Explanation, Window
from ctxmode.chat.journal import Conversation
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.policy import MODES
from ctxmode.chat.replays import Comparison, Replay, compare, replay
from ctxmode.chat.stored import conversations, delete_user
from ctxmode.models.summaries import Summarizer

__all__ = [
    "MODES",
    "Comparison",
    "ContextManager",
    "Conversation",
    "Explanation",
    "Replay",
    "Summarizer",
    "Usage",
    "Window",
    "compare",
    "conversations",
    "delete_user",
    "replay",
]
