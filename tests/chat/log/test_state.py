import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxmode import ContextManager, Workspace
from ctxmode.chat import conversations, delete_user
from ctxmode.errors import Conflict, NotFound
from tests.chat.talks import assistant, filler, rows, tool_step, user
from tests.chat.validators import text_of

WRITER = """
import sys
from ctxmode import ContextManager
chat = ContextManager(max_context_len=200, mode="cache", workspace=sys.argv[1], user="ann")
for number in range(25):
    chat.add_message("user", f"{sys.argv[2]} {number}")
    chat.build()
"""


@pytest.fixture(params=["memory", "workspace"])
def chat(request, workspace):
    return ContextManager(max_context_len=500, workspace=workspace if request.param == "workspace" else None)


def test_a_conversation_and_its_window_outlive_the_process(tmp_path):
    def opened():
        return ContextManager(None, 500, "hybrid", Workspace(tmp_path), "ann", "s1")

    first = opened()
    first.pin("Gold member")
    for message in filler(40):
        first.add_message(message)
        shown = first.build_context()
    assert opened().build_context() == shown and opened().export() == first.export()


def test_processes_and_threads_lose_nothing(location):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, location, name]) for name in "ab"]
    chat = ContextManager(workspace=location, user="ann")
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda name: [(chat.add_message("user", f"{name} {n}"), chat.build()) for n in range(25)],
                "cd",
            )
        )
    assert [writer.wait() for writer in writers] == [0, 0]
    said = [message["content"] for message in chat.messages]
    assert all(
        [text for text in said if text[0] == name] == [f"{name} {n}" for n in range(25)] for name in "abcd"
    )
    assert delete_user(chat.workspace, "ann") == 1 and len(chat) == 0
    chat.workspace.close()


def test_no_path_leads_from_one_user_to_another(workspace):
    ann = ContextManager(max_context_len=300, workspace=workspace, user="a", session="b/c")
    ann.add_messages([user("Find my passport."), *tool_step("c", f"passport E1234\n{rows(200)}")])
    handle = re.search(r"ctx:\w+", text_of(ann.build_context()))[0]
    for names in ({"user": "a/b", "session": "c"}, {"user": "A", "session": "b/c"}, {"session": "b/c"}, {}):
        other = ContextManager(workspace=workspace, **names)
        other.add_message("user", "What is the passport number?")
        assert "E1234" not in text_of(other.build_context("", workspace)) + other.read_back(handle)
    with pytest.raises(NotFound):
        workspace.slice(handle)


def test_a_deleted_user_leaves_no_trace(tmp_path):
    with Workspace(tmp_path) as workspace:
        ann, anna = (ContextManager(None, 300, workspace=workspace, user=name) for name in ("ann", "anna"))
        ann.add_messages([user("My passport is ZEBRA123."), *filler(30), user("What is my passport?")])
        branch = ann.fork()
        assert "ZEBRA123" in text_of(ann.build_context())
        anna.add_message("user", "hello")
        assert delete_user(workspace, "ann") == 2
        assert not any(b"ZEBRA123" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
        ann.add_messages([user("Hello again."), *filler(30), user("What is my passport?")])
        assert "ZEBRA123" not in text_of(ann.build_context()) and len(branch) == 0
        assert [(one.user, one.messages) for one in conversations(workspace)] == [("ann", 62), ("anna", 1)]


def test_a_fork_leaves_the_original_untouched(chat):
    chat.add_messages(filler(40))
    before, branch = chat.build_context(), chat.fork("other")
    branch.pin("A pin")
    branch.add_messages([user("My locker is 4417."), *filler(30), user("Which locker?")])
    assert "4417" in text_of(branch.build_context())
    assert chat.build_context() == before
    chat.add_messages([*filler(31), user("Which locker?")])
    assert "4417" not in text_of(chat.build_context())
    if chat.workspace:
        assert ContextManager(workspace=chat.workspace, session="other").export() == branch.export()
        with pytest.raises(Conflict):
            chat.fork("other")


def test_going_back_forgets_what_came_after(chat):
    chat.add_messages([*filler(5), user("My locker is 4417."), *filler(40), user("Which locker?")])
    assert "4417" in text_of(chat.build_context())
    chat.rewind(to=5)
    assert chat.build_context() == filler(5)
    chat.add_messages([user("My locker is 9001."), *filler(40), user("Which locker?")])
    assert "4417" not in text_of(chat.build_context()) and "4417" in text_of(chat.export()["undone"])
    chat.rewind()
    assert chat.pop() == filler(40)[-1] and len(chat) == 90


def test_a_reset_keeps_only_pins(chat):
    chat.pin("Gold member")
    chat.pin("Lives in Lyon")
    chat.unpin("Lives in Lyon")
    chat.add_messages([user("My locker is 4417."), *filler(40)])
    chat.reset()
    chat.add_message("user", "Do you remember which locker?")
    (shown,) = chat.build_context()
    assert "Gold member" in shown["content"] and not re.search("4417|Lyon", shown["content"])
    assert len(chat.export()["messages"]) == 82


@pytest.mark.parametrize(
    ("said", "is_new"),
    [
        ("Recommend a good pasta recipe for dinner", True),
        ("换个话题，退货先不说了", True),
        ("北京明天天气预报怎么样", True),
        ("Who pays for the return shipping label?", False),
        ("And how long does it take?", False),
        ("那运费呢？", False),
    ],
)
def test_a_new_topic_can_be_detected(said, is_new):
    chat = ContextManager(detect_topics=True, mode="sliding")
    chat.add_messages([user("I want to return my shoes. 我想退货。"), assistant("Open the order page.")])
    chat.add_message("user", said)
    assert len(chat.build_context()) == (1 if is_new else 3)


def test_an_export_can_be_added_again(chat):
    chat.add_messages([user("go"), *tool_step("c", "ok")])
    again = ContextManager()
    again.add_messages(chat.export()["messages"])
    assert again.export()["messages"] == chat.export()["messages"]


def test_retention_ends_a_conversation(workspace):
    chat = ContextManager(workspace=workspace, user="ann", keep_days=0.05 / 86400)
    chat.add_message("user", "old")
    time.sleep(0.06)
    assert len(chat) == 0 and conversations(workspace) == []
