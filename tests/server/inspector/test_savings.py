import time

import pytest
from playwright.sync_api import expect
from starlette.testclient import TestClient

from ctxmode.server.inspector.local import LocalInspector
from tests.agents.transcripts.writing import START, claude_reply, claude_result, tool_use, write
from tests.server.inspector.samples import MARKUP
from tests.server.inspector.test_browser import link, tab
from tests.server.running import Running

__all__ = ["link", "tab"]  # fixtures


@pytest.fixture(autouse=True)
def transcript(hosts_folder):
    now = time.time() - START
    rows = [
        claude_reply("a", tool_use("t", "Read", file_path=MARKUP), now, write=400_000, cwd=MARKUP),
        claude_result("t", "word " * 9000, now),
        claude_reply("b", second=now, write=15_000, read=400_000),
    ]
    write(hosts_folder / "projects" / "a.jsonl", rows)


def test_only_this_machines_user_sees_the_bill(workspace, tmp_path):
    links = []
    browser = TestClient(LocalInspector(workspace, links.append), base_url="http://127.0.0.1:9")
    page = browser.get(links[0]).url
    assert browser.post(f"{page}api/savings").json()["bill"]["requests"] == 2
    with Running(tmp_path) as service:
        assert service.owner.post("/ui/api/savings").json()["bill"]["requests"] == 0


def test_the_bill_is_drawn_and_its_names_are_never_markup(tab, link):
    tab.goto(link)
    tab.get_by_role("link", name="Savings").click()
    expect(tab.locator(".card", has_text="Costliest files")).to_contain_text("document.title=2</script>")
    expect(tab.locator(".card", has_text="saved most")).to_contain_text("ctxmode audit claude-code")
    assert tab.locator("main img, main script").count() == 0
