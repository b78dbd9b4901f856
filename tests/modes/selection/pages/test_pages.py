import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput, NotFound
from tests.modes.selection.drawing import state, walk


def styled(workspace, css, body='<div class="outer"><p id="x" class="a b">Hi</p></div>', **params):
    page = f"<!doctype html><style>{css}</style>{body}".encode()
    return workspace.slice(page, node="#x", browser=False, **params)


def test_a_page_stays_with_digest_until_a_node_is_named(workspace, examples):
    assert workspace.slice("checkout.html").mode == "digest"
    cut = workspace.slice("checkout.html", node=".primary", browser=False)
    element = cut.data["element"]
    assert (cut.data["path"], element["text"]) == (
        ["html", "body", "form#checkout", "button.primary"],
        "Place order",
    )
    assert "--color-primary → --blue-500 → #007bff" in cut.text
    assert {name: state(element, name) for name in element["states"]} == {
        "hover": {"background-color": "#0056b3"},
        "focus": {"outline": "2px solid #0056b3"},
        "pressed": {"background-color": "#0056b3", "transform": "translateY(1px)"},
        "disabled": {"opacity": "0.5"},
    }


@pytest.mark.parametrize(
    "css",
    [
        "#x { color: green } p.a.b { color: red }",
        ".a { color: red } .b { color: green }",
        "p { color: green !important } #x { color: red }",
        ".outer { color: green }",
        ".outer { color: green } p { color: inherit }",
        ":where(#x) { color: red } p { color: green }",
        ":is(#x, p) { color: green } .a.b { color: red }",
        "p { color: green } @layer base { #x { color: red } }",
        "@layer one, two; @layer two { p { color: green } } @layer one { #x { color: red } }",
        "p { color: red } html { p { color: green } }",
        "p { color: red } :where(html) :not(div) p { color: green }",
        ".outer { & > .a { color: green } } .a { color: red }",
        "p { color: green } @media (max-width: 600px), print { p { color: red } }",
        "@media screen and (40em <= width < 2000px) { p { color: green } }",
        "p { color: green } @media (prefers-color-scheme: dark) { p { color: red } }",
        "p { color: green } p:hover, p::after, p:nonsense { color: red }",
        ":root { --a: green; --b: var(--a) } p { --a: red; color: var(--b) }",
        "p { color: var(--gone, var(--also, green)) }",
        "p { color: green; junk; @junk; } }{",
        "@layer a { p { color: green } @layer b { #x { color: red } } }",
        "@layer a.b, c; @layer c { p { color: green } } @layer a.d { #x { color: red } }",
        "@layer{#x{color:red}}@layer{p{color:green}}",
        "@layer a { p { color: green !important } } #x { color: red !important }",
        "p { color: green } @supports (-moz-appearance: none) { p { color: red } }",
        "@supports (not (-ms-ime-align: auto)) and (display: grid) { p { color: green } }",
        "@media ((width < 1px) or (hover)) and (not (forced-colors: active)) { p { color: green } }",
        "@scope (.outer) { p { color: green } } @scope (.gone) { p { color: red } }",
        "@property --a { inherits: false; initial-value: green } .outer { --a: red } p { color: var(--a) }",
        ".outer { color: green; --empty: } p { color: var(--empty) }",
        "p { color: green; color: -moz-fieldtext }",
        "p { color: green } @container (width > 1px) { p { color: red } }",
        "p { color: green }</style><style type='text/less'>p { color: red }",
    ],
)
def test_the_cascade(workspace, css):
    assert styled(workspace, css).data["element"]["style"]["color"] == "green"


def test_shorthands_inline_styles_the_viewport_and_the_theme(workspace):
    css = "p { margin-top: 1px; margin: 2px; margin-left: 3px; top: 0 }"
    css += "@media (max-width: 600px) { p { gap: 1px } }"
    css += "@media (prefers-color-scheme: dark) { p { order: 1 } }"
    cut = styled(workspace, css, '<p id="x" style="top: 9px">', viewport="375x800", theme="dark")
    assert cut.data["element"]["layout"] == {
        "margin": "2px",
        "margin-left": "3px",
        "top": "9px",
        "gap": "1px",
        "order": "1",
    }


def test_a_later_shorthand_resets_its_longhands(workspace):
    css = (
        "p { border-top-left-radius: 1px; border-top-color: red } #x { border-radius: 0; border-color: tan }"
    )
    css += "body { font-size: 9px } .outer { font: 1em serif }"
    style = styled(workspace, css).data["element"]["style"]
    assert style == {"border-radius": "0", "border-color": "tan", "font": "1em serif"}


def test_an_import_keeps_its_layer_and_conditions(workspace, project):
    (project / "red.css").write_text("#x { color: red; top: 1px }")
    (project / "left.css").write_text("#x { left: 1px }")
    (project / "a.html").write_text(
        '<style>@layer one, two; @import url("red.css") layer(two) supports(display: grid) screen;'
        '@import "left.css" screen and (max-width: 1px); p { color: green } @layer one { #x { top: 2px } }'
        "</style><p id=x>"
    )
    element = workspace.slice("a.html", node="p", browser=False).data["element"]
    assert (element["style"], element["layout"]) == ({"color": "green"}, {"top": "1px"})
    (project / "red.css").write_text("#x { top: 3px }")
    assert "top:3px" in workspace.slice("a.html", node="p", browser=False).text


def test_broken_variables_are_reported(workspace, examples):
    css = "p { --a: var(--b); --b: var(--a); color: var(--a); top: var(--gone); fill: var(--color-primary) }"
    text = styled(workspace, css, tokens="tokens.json").text
    assert "--a → --b → --a (cycle)" in text and "--gone (dangling)" in text
    assert "--color-primary → color.primary → blue.500 → #0d6efd" in text
    doubling = "".join(f"--v{n}: var(--v{n + 1}) var(--v{n + 1});" for n in range(60))
    assert "too long" in styled(workspace, f"p {{ {doubling} --v60: x; color: var(--v0) }}").text


def test_states_reach_through_ancestors_and_into_descendants(workspace):
    css = r".o:hover #x { top: 1px } #x:hover b { color: red } a:focus { color: blue }"
    css += r".hover\:big:hover { zoom: 2 }"
    body = '<div class="o"><p id="x" class="hover:big">A <b>B</b> C <a href="/">D</a></p></div>'
    element = styled(workspace, css + "p::before { content: '*' }", body).data["element"]
    before, bold, link = element["children"]
    assert (element["text"], before["style"]) == ("A … C", {"content": '"*"'})
    assert state(element, "hover") == {"top": "1px", "zoom": "2", "b.color": "red"}
    assert (
        state(link, "focus") == {"color": "blue"}
        and "states" not in bold
        and "pressed" not in element["states"]
    )


def test_every_id_is_a_selector_for_its_element(workspace, examples):
    for element in walk(workspace.slice("checkout.html", node="body", browser=False).data["element"]):
        again = workspace.slice("checkout.html", node=element["id"], browser=False)
        assert (again.data["element"].get("text"), again.data["notes"]) == (element.get("text"), [])


def test_wrong_selectors(workspace, examples):
    with pytest.raises(NotFound, match=r"Nearest: \.primary"):
        workspace.slice("checkout.html", node=".primry")
    with pytest.raises(BadInput, match="not a CSS selector"):
        workspace.slice("checkout.html", node="a[")
    assert "first of 2" in workspace.slice("checkout.html", node="li", browser=False).text


def test_stylesheets_load_through_the_access_check(workspace, project):
    (project.parent / "outside.css").write_text("p { content: 'private' }")
    (project / "notes.txt").write_text("p { content: 'private' }")
    (project / "css").mkdir()
    (project / "css" / "a.css").write_text('@import "b.css"; p { top: 1px }')
    (project / "css" / "b.css").write_text("@import url(a.css); p { top: 2px; left: 3px }")
    addresses = ["/css/a.css?v=2", "../outside.css", "notes.txt", "git:HEAD", "missing.css"]
    (project / "a.html").write_text(
        "".join(f'<link rel="stylesheet" href="{one}">' for one in addresses) + "<p>Hi"
    )
    cut = workspace.acting_for(Access.for_model(workspace.settings)).slice("a.html", node="p", browser=False)
    assert cut.data["element"]["layout"] == {"top": "1px", "left": "3px"}
    assert "private" not in cut.text and len(cut.data["notes"]) == 4


def test_equal_items_without_boxes_are_a_range(workspace):
    text = styled(workspace, "", '<ul id="x">' + "<li>Item</li>" * 50 + "</ul>").text
    assert text.endswith('text:"Item"\n same ×49: ^>:nth-child(2) to ^>:nth-child(50)')


@pytest.mark.parametrize(
    "selector", [".old + p", ".old~#x", "div:has(.old) p", ":is(.old + p)", "body:has(.far) .a"]
)
def test_a_rule_can_depend_on_a_class_elsewhere_in_the_page(workspace, selector):
    body = '<div><i class="old"></i><p id="x" class="a">Hi</p></div><b class="far"></b>'
    assert (
        styled(workspace, selector + " { color: green }", body).data["element"]["style"]["color"] == "green"
    )


def test_a_servers_php_address_is_a_page(workspace, project):
    (project / "index.php").write_text(
        '<!doctype html><base href="css/"><link rel=stylesheet href=a.css><p>Hi'
    )
    (project / "css").mkdir()
    (project / "css" / "a.css").write_bytes('p { font-family: "微软雅黑", "宋体" }'.encode("utf-16"))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=project)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        cut = workspace.slice(f"http://127.0.0.1:{server.server_port}/index.php", node="p", browser=False)
        server.shutdown()
    assert "微软雅黑" in cut.text


@pytest.mark.parametrize(("limit", "colour"), [(".other", "red"), (".outer", "green"), (".a", "green")])
def test_a_scope_ends_at_its_limit(workspace, limit, colour):
    css = f"p {{ color: green }} @scope (body) to ({limit}) {{ p {{ color: red }} }}"
    assert styled(workspace, css).data["element"]["style"]["color"] == colour


def test_a_selector_may_start_with_a_function(workspace):
    page = b"<main><div><p title='a :is(b)'>Hi</p></div></main>"
    cut = workspace.slice(page, node=":is(main, nav) [title='a :is(b)']", browser=False)
    assert cut.data["element"]["text"] == "Hi"
