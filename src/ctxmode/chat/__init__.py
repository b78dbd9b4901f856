"""Conversation windows that remember, fit and stay cached."""

from ctxmode.chat.builder.knowledge import KnowledgeBase
from ctxmode.chat.log.events import Usage
from ctxmode.chat.log.journal import Conversation, conversations, delete_user
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.replays import Comparison, Replay, compare, replay
from ctxmode.chat.sent import SentWindow
from ctxmode.chat.window.explanation import Citation, Explanation, Window
from ctxmode.chat.window.modes import MODES
from ctxmode.models.summaries import Summarizer

__all__ = [
    "MODES",
    "Citation",
    "Comparison",
    "ContextManager",
    "Conversation",
    "Explanation",
    "KnowledgeBase",
    "Replay",
    "SentWindow",
    "Summarizer",
    "Usage",
    "Window",
    "compare",
    "conversations",
    "delete_user",
    "replay",
]
