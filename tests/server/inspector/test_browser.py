import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ctxmode import ContextManager, Workspace
from ctxmode.agents import ledger
from ctxmode.types import Metadata
from tests.server.inspector import samples
from tests.server.inspector.samples import MARKUP
from tests.server.running import Running

expect.set_options(timeout=30_000)


@pytest.fixture
def tab(require):
    """Playwright keeps an event loop running, so it must end before another test starts."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require(shutil.which("chromium"), "Chromium"))
        tab, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        yield tab
        browser.close()
    assert not faults


@pytest.fixture
def link(project):
    with samples.running_ui("--no-browser") as ui:
        yield ui.next_link()


def settled(tab):
    expect(tab.locator("main")).to_have_attribute("aria-busy", "false")


def enter(tab, label, text):
    tab.get_by_label(label, exact=True).fill(text)
    tab.keyboard.press("Enter")


def test_a_record_has_a_what_if_beside_it_and_its_source_unfolds(tab, link, workspace):
    handle = samples.add_log(workspace)
    tab.goto(link)
    expect(tab.locator(".row.kept", has_text="E       AssertionError")).to_be_visible()
    expect(tab.locator(".row.omitted", has_text="test session starts")).to_be_visible()

    tab.get_by_role("button", name="Show first").first.press("Enter")
    expect(tab.locator("[data-line='203']")).to_be_attached()
    tab.keyboard.press("Enter")
    expect(tab.locator("[data-line='403']")).to_be_attached()
    tab.get_by_role("button", name="Show last").last.click()
    enter(tab, "Go to line", "2000")
    expect(tab.locator(".target")).to_contain_text(workspace.open(handle).lines[1999])
    expect(tab.locator(".target")).to_be_in_viewport()
    numbers = tab.locator(".row").evaluate_all("rows => rows.map(row => +row.dataset.line)")
    assert numbers == sorted(set(numbers))

    tab.get_by_label("Budget").fill("200")
    enter(tab, "Question", "teapot")
    asked = workspace.unrecorded().slice(handle, "teapot", budget=200).text.split("\n")[2]
    expect(tab.locator(".what-if .head")).to_contain_text(re.compile("never sent.*of 200 tokens"))
    expect(tab.get_by_role("region", name="What if")).to_contain_text(asked)
    assert tab.get_by_role("region", name="Slice").text_content() == workspace.sent()[0].text + "\n"
    tab.get_by_label("Mode").select_option("full")
    expect(tab.locator(".what-if").get_by_role("alert")).to_contain_text("Raise the budget")
    tab.go_back()
    expect(tab.locator(".head", has_text="of 200 tokens")).to_be_visible()
    expect(tab.get_by_label("Mode")).to_have_value("digest")


def test_every_view_is_empty_at_first_and_then_works_by_keyboard(tab, link, workspace):
    tab.goto(link)
    for key, title in enumerate(
        ["been sent", "No conversation", "No envelope", "Search every", "Nothing was"], 1
    ):
        tab.keyboard.press(str(key))
        expect(tab.locator(".empty h2")).to_contain_text(title)
    samples.add_rest(workspace)
    samples.add_chat(workspace)
    root, child = samples.add_envelopes(workspace)
    result, keys = tab.locator(".result"), tab.keyboard

    keys.press("2")
    expect(result).to_contain_text("52 of 52")
    keys.press("/")
    keys.type("12元\n")
    expect(result.locator("li", has_text="运费是12元").first).to_contain_text("recalled")
    settled(tab)
    for key in ("Tab", "Tab", "ArrowLeft"):
        keys.press(key)
    expect(result).to_contain_text("51 of 52")
    expect(result).to_contain_text("It broke after")
    keys.press("Home")
    expect(result.locator("li", has_text="运费是12元").first).to_contain_text("not said yet")

    keys.press("3")
    settled(tab)
    keys.press("/")
    keys.press("ControlOrMeta+a")
    keys.type(f"{child}\n")
    expect(result.locator(".tree [aria-current]")).to_have_attribute("title", child)
    settled(tab)
    expect(result.locator("tr", has_text="order.state")).to_contain_text(re.compile("cancelled.*over orders"))
    result.locator(f".tree a[title='{root}']").press("Enter")
    expect(result.locator(".tree [aria-current]")).to_have_attribute("title", root)

    keys.press("4")
    expect(tab.locator(".empty")).to_be_visible()
    keys.press("/")
    keys.type("退货运费\n")
    expect(result.locator(".card").first).to_contain_text(re.compile(r"退货政策.*运费 \+\d"))
    settled(tab)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    expect(tab.locator(".row.target")).to_contain_text("七天无理由")
    tab.get_by_label("List").select_option("Stored")
    tab.locator("aside [aria-current]").focus()
    keys.press("ArrowUp")
    keys.press("Enter")
    expect(tab.locator(".row")).to_contain_text("满99元")

    keys.press("5")
    expect(result.locator("tr", has_text="pytest")).to_contain_text("7,200")
    backgrounds = set()
    for _ in range(2):
        tab.get_by_role("button", name="Theme").press("Enter")
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_stored_text_is_never_markup(tab, link, workspace):
    workspace.slice(workspace.capture(f"plain words {MARKUP}", Metadata(MARKUP)), MARKUP)
    chat = ContextManager(workspace=workspace, user=MARKUP, session=MARKUP)
    for turn in range(70):
        chat.add_message("user", f"{turn} {MARKUP}")
        chat.build(MARKUP)
        chat.add_message("assistant", "ok")
    _, child = samples.add_envelopes(workspace, state=MARKUP)
    ledger.record(workspace, ledger.Entry(MARKUP, MARKUP, would_send=9, sent=1))
    tab.goto(link)
    page = tab.url
    for view in ("slices", "search?query=plain", f"envelopes?id={child}", "savings", "conversations"):
        tab.goto("about:blank")
        tab.goto(f"{page}#{view}")
        expect(tab.locator(".result")).to_contain_text("<script>document.title=2</script>")
        assert tab.locator("main img, main script").count() == 0 and tab.title().endswith("ctxmode")
    tab.get_by_role("listbox").press("Home")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".result")).to_contain_text("10 of 70")
    expect(tab.get_by_role("listbox")).to_be_focused()


def test_the_owner_logs_in_to_the_service_and_chooses_a_tenant(tab, tmp_path):
    with Running(tmp_path) as service:
        with Workspace(service.store, tenant="shop") as shop:
            samples.add_log(shop)
        tab.goto(f"{service.url}/ui")
        tab.locator("[name=token]").fill(service.owner_token)
        tab.keyboard.press("Enter")
        expect(tab.locator(".empty")).to_be_visible()
        tab.get_by_label("Tenant").select_option("shop")
        expect(tab.locator(".row.kept", has_text="E       AssertionError")).to_be_visible()
        tab.go_back()
        expect(tab.locator(".empty")).to_be_visible()
        expect(tab.get_by_label("Tenant")).to_have_value("")
        tab.close()


def test_back_returns_to_the_chosen_request_and_the_scroll_position(tab, link, workspace):
    samples.add_chat(workspace)
    tab.goto(link)
    tab.keyboard.press("2")
    tab.get_by_role("option", name="Request 40:").click()
    expect(tab.locator(".result")).to_contain_text("40 of 52")
    tab.locator(".result").evaluate("result => (result.scrollTop = 200)")
    tab.get_by_role("link", name="Search").click()
    expect(tab.locator(".empty")).to_be_visible()
    tab.go_back()
    expect(tab.locator(".result")).to_contain_text("40 of 52")
    assert tab.locator(".result").evaluate("result => result.scrollTop") == 200


def test_what_is_typed_while_an_answer_is_on_its_way_stays(tab, link, workspace):
    samples.add_log(workspace)
    held = []
    tab.route("**/api/sent", lambda route: held.append(route))
    with tab.expect_request("**/api/sent"):
        tab.goto(link)
    tab.keyboard.type("/teapot")
    held[0].continue_()
    settled(tab)
    expect(tab.get_by_label("Budget")).to_have_value("1000")
    expect(tab.get_by_label("Question")).to_have_value("teapot")


CLIPPED = """() => [...document.querySelectorAll("nav a, h2, th, td, dt, dd")]
    .filter(element => element.scrollWidth > element.clientWidth + 1
        || element.getBoundingClientRect().right > innerWidth)
    .map(element => element.textContent)"""


def test_nothing_is_clipped_or_squeezed(tab, link, workspace):
    samples.add_log(workspace)
    samples.add_rest(workspace)
    samples.add_chat(workspace)
    workspace.add_texts([{"id": "a-document-with-a-very-long-name/" * 3, "text": "运费 is free"}])
    _, child = samples.add_envelopes(workspace, state="long value " * 200)
    tab.goto(link)
    page = tab.url
    tab.goto(f"{page}#envelopes?id={child[:12]}")
    assert tab.locator(".blame td", has_text="payments").bounding_box()["width"] > 100
    tab.set_viewport_size({"width": 375, "height": 700})
    for view in ("slices", "conversations", f"envelopes?id={child}", "search?query=运费", "savings"):
        tab.goto("about:blank")
        tab.goto(f"{page}#{view}")
        settled(tab)
        assert tab.evaluate(CLIPPED) == []
