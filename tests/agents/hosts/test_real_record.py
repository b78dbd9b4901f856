"""The inspector's page, compared with what `run`, a real host's hook and the proxy really sent."""

import shutil

import httpx2
from playwright.sync_api import expect, sync_playwright

from tests.agents.hosts.rig import results
from tests.agents.hosts.test_real_claude_code import bash, claude, install
from tests.chat.proxy.provider import Provider, proxy
from tests.server.inspector.samples import running_ui

ORDER = "ZX-4417"


def proxied(rig, store):
    """The last request that reached the provider, of a conversation whose start no longer fits."""
    history = []
    options = ["--budget", 2000, "--mode", "cache", "--workspace", store]
    with Provider() as provider, proxy(provider.url, *options, env=rig.environment) as url:
        for turn in range(14):
            question = f"My order is {ORDER}." if turn == 0 else f"Question {turn}. " + "And then? " * 40
            history.append({"role": "user", "content": question})
            system = {"role": "system", "content": f"The time is 10:{turn:02}."}
            body = {"model": "gpt-4o", "max_tokens": 800, "messages": [system, *history]}
            httpx2.post(f"{url}/v1/chat/completions", json=body, trust_env=False).raise_for_status()
            history.append({"role": "assistant", "content": "Noted."})
        return provider.last["messages"]


def test_the_page_shows_what_was_really_sent(real, require):
    chromium = require(shutil.which("chromium"), "Chromium")
    install(real)
    (hooked,) = results(claude(real, [bash("sh check.sh")]))
    printed = real.ctxmode("run", "--budget", "300", "--", "sh", "check.sh", "0")
    (records,) = real.home.rglob("records.db")
    received = proxied(real, records.parent)

    with (
        running_ui("--no-browser", cwd=real.project, env=real.environment) as ui,
        sync_playwright() as driver,
    ):
        tab = driver.chromium.launch(executable_path=chromium).new_page()
        tab.goto(ui.next_link())
        for caller, text in [("run", printed), ("hook:claude-code", hooked.removeprefix("Exit code 3\n"))]:
            tab.locator("aside a", has_text=f"{caller} ·").click()
            expect(tab.locator("main")).to_have_attribute("aria-busy", "false", timeout=30_000)
            assert tab.get_by_role("region", name="Slice").text_content().strip() == text.strip()
            kept = tab.locator(".row.kept mark").all_text_contents()
            assert kept and all(line in text for line in kept)

        tab.get_by_role("link", name="Conversations").click()
        expect(tab.locator("main")).to_have_attribute("aria-busy", "false", timeout=30_000)
        tab.get_by_label("Find a message").fill(ORDER)
        tab.keyboard.press("Enter")
        expect(tab.locator(".verdict")).to_have_text("these words are not in the window", timeout=30_000)
        assert ORDER not in str(received)
        window = tab.locator(".card", has_text="What was sent").locator("li p").all_text_contents()
        assert window == [message["content"] for message in received]
        expect(tab.locator(".result")).to_contain_text("the system prompt changed")
        expect(tab.locator("aside b")).to_have_text(f"My order is {ORDER}.")
