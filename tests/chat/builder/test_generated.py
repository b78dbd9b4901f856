"""Seeded histories, in every format and mode, against the providers' rules."""

import os

import pytest

from ctxmode import ContextManager
from ctxmode.chat import MODES
from tests.chat.generated import TOOLS, Talk
from tests.chat.validators import CHECKS

SEEDS = range(int(os.environ.get("CTXMODE_TEST_SEEDS", "3")))


def play(format, seed, open_chat):
    def send(history, system, reply_tokens):
        chat = open_chat()
        chat.add_messages(history[len(chat) :], format)
        window = open_chat().build(system, format=format, tools=TOOLS, reply_tokens=reply_tokens)
        assert window.tokens <= chat.options.max_context_len - reply_tokens
        return window.request | {"tools": TOOLS}

    talk = Talk(format, seed)
    talk.run(send)
    return talk


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("format", CHECKS)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_window_would_be_accepted(format, mode, seed):
    chat = ContextManager(max_context_len=10**6 if mode == "full" else 3000, mode=mode)
    talk = play(format, f"{mode} {seed}", lambda: chat)
    if (format, mode) == ("anthropic", "full"):
        assert talk.kept_thinking


def test_thinking_is_judged_rightly_by_an_object_that_did_not_build_its_window(workspace):
    talk = play("anthropic", 0, lambda: ContextManager(max_context_len=3000, workspace=workspace, user="ann"))
    assert talk.kept_thinking
