import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.readers.reading import holding, read, sliced

FILLER = "Some words about nothing much stand in this line of the page.\n\n" * 30
MANUAL = f"""---
title: Shop
---
# Shop

[![build](a.svg)](b)

## Install
{FILLER}```sh
# not a heading

pip install shop
```
Returns
-------
{FILLER}### Postage
The seller pays for postage.

| Zone | Fee |
|---|---|
| Moon | 900 |
"""
PAGE = f"""<!doctype html><html><head><title>Shop help</title><style>p {{ color: red }}</style>
<script>var postage = "<p>script</p>";</script></head><body class="has-sidebar">
<header><a href="/">Logo</a></header><nav><ul><li>Home<li>Postage menu</ul></nav>
<div class="cookie-banner">We use cookies</div><div class="page with-sidebar">
<h1>Help</h1><ul><li><a href="#r">Returns link</a></li></ul>
<h2 id="menu">Returns<a class="headerlink" href="#r">¶</a></h2>{"<p>Some words about nothing much.</p>" * 90}
<h3>Postage</h3><p>The <b>seller</b> pays &amp; packs.<p hidden>Old terms</p>
<pre>a = 1
  b = 2</pre><table><tr><th>Zone<th>Fee<tr><td><p>Moon</p><td>900</table></div>
<footer>Copyright</footer></body></html>"""


@pytest.mark.parametrize("name", ["manual.md", ""])
def test_markdown_has_heading_paths(name):
    reading = read(MANUAL, name)
    assert holding(reading, "seller").title == "Shop > Returns > Postage"
    assert "# not a heading" in holding(reading, "pip install").text
    assert reading.units[holding(reading, "Moon").parent].text.startswith("| Zone")


@pytest.mark.parametrize(
    ("name", "between"),
    [
        ("a.md", "<!--\n\n# no\n-->"),
        ("a.md", "- ```\n  # no\n  ```"),
        ("a.md", "```\n    ```\n# no\n```"),
        ("a.md", "no\n***"),
        ("a.md", "<!-- never closed"),
        ("a.rst", ".. code:: sh\n\n   # no"),
    ],
)
def test_only_headings_open_sections(name, between):
    last = "## Two" if name == "a.md" else "Two\n---"
    assert holding(read(f"One\n===\n\n{between}\n\n{last}\n\nend\n", name), "end").title == "One > Two"


def test_a_document_gives_its_outline_or_the_matching_section(workspace):
    outline = sliced(workspace, "manual.md", MANUAL, budget=150)
    assert all(heading in outline for heading in ("# Shop", "## Install", "Returns", "### Postage"))
    assert "svg" not in outline
    assert "### Postage\nThe seller pays" in sliced(workspace, "manual.md", MANUAL, "who pays?", 150)


def test_chinese_chapters_are_headings_and_are_cited(workspace, project):
    text = "使用手册\n第一章 总则\n本手册适用于所有用户，请仔细阅读。\n"
    text += "　　第三章 退货\n第一节 费用\n"
    text += "退货的运费由卖家承担，买家无需支付。\n第三章规定了退货，见上文。\n"
    reading = read(text, "手册.txt")
    assert holding(reading, "运费").title == "第三章 退货 > 第一节 费用"
    assert "3 sections" in reading.summary
    (project / "使用手册.txt").write_bytes(text.encode("gbk"))
    workspace.add(project / "使用手册.txt")
    assert "第三章 退货" in workspace.search("运费谁承担")[0].title


@pytest.mark.parametrize("page", [PAGE, PAGE.replace(">\n", ">")], ids=["lines", "minified"])
def test_html_loses_its_markup_and_boilerplate(page):
    reading = read(page)
    text = "\n".join(unit.text for unit in reading.units)
    for boilerplate in (
        "color",
        "script",
        "Logo",
        "menu",
        "cookies",
        "link",
        "¶",
        "Old terms",
        "Copyright",
        "<",
    ):
        assert boilerplate not in text
    assert holding(reading, "The seller pays & packs.").title == "Help > Returns > Postage"
    assert holding(reading, "a = 1\n  b = 2") and "Shop help" in reading.summary
    assert reading.units[holding(reading, "Moon | 900").parent].text.strip() == "Zone | Fee"


def test_an_html_block_has_the_range_of_its_markup(workspace):
    assert "The seller pays & packs." in sliced(workspace, "help.html", PAGE, "who pays?", 200)
    lines = holding(read(PAGE), "seller").lines
    assert "<b>seller</b> pays" in sliced(workspace, "help.html", PAGE, lines=lines)


def test_only_the_main_element_is_read_when_there_is_one():
    reading = read("<html><body><div>Sale now on</div><main><p>The content.</p></main>")
    assert [unit.text for unit in reading.units] == ["The content."]


@pytest.mark.parametrize(
    ("html", "blocks"),
    [
        ("<p hidden>old<h2>New<a href=#new>#</a></h2>", ["## New"]),
        ("<ul><li hidden><b>old<li>new</ul>", ["- new"]),
        ("<table><tr hidden><td>old<tr><td>a<td>b</table>", ["a | b"]),
        ("<ol start=3><li>a<li><p>b</ol>c", ["3. a", "4. b", "c"]),
        ("<p>10<sup>3</sup> for <del>90</del>80", ["10^(3) for ~~90~~80"]),
        (
            "<table><tr><td rowspan=2>华东<td>上海<td rowspan=2>包邮<tr><td>杭州"
            "<tr><td colspan=2>其他<td>8</table>",
            ["华东 | 上海 | 包邮", "华东 | 杭州 | 包邮", "其他 | | 8"],
        ),
        ("<p><span style='text-decoration: line-through'>9<b>0</b></span>80", ["~~90~~80"]),
        (
            "<del><p>old<p>terms</p></del><p class='x line-through'>a</p>b",
            ["~~old~~", "~~terms~~", "~~a~~", "b"],
        ),
        (
            "<style>/* { */ .price .old, li.done{color:red;text-decoration:line-through}"
            "a:hover{text-decoration:line-through}</style>"
            "<p class=price><i class=old>90</i> <a>80</a><p class=old>new<ul><li class=done>a<li>b</ul>",
            ["~~90~~ 80", "new", "- ~~a~~", "- b"],
        ),
        (
            "<p>See <a href='/Terms?a=1&amp;b'> terms </a><a href=#top>up</a>",
            ["See [terms](/Terms?a=1&b) up"],
        ),
        ("<p>A <a href=/a><img></a><a href=https://a.test>https://a.test</a>", ["A https://a.test"]),
        ("<aside class=warning>Back up</aside><div role=tabpanel hidden>pip</div>", ["Back up", "pip"]),
        ("<a title='a>b'>1 < 2</a><script>'<!--'</script><!-->, <svg/>so", ["1 < 2, so"]),
    ],
)
def test_html_reads_as_a_browser_shows_it(html, blocks):
    units = read("<html><p>An opening that is most of the page.</p>" + html, "a.html").units
    assert [unit.text.strip() for unit in units[1:]] == blocks


def test_among_many_links_only_those_that_need_their_address_show_it():
    page = "".join(f"<p>About <a href='/wiki/Topic_{number}'>topic {number}</a>." for number in range(200))
    page += "<p><a href=/apply>点击这里</a>, <a href=mailto:a@a.test>write</a>, <a href=a.pdf>terms</a>"
    *topics, last = read(page, "a.html").units
    assert not any("wiki" in unit.text for unit in topics)
    assert last.text == "[点击这里](/apply), [write](mailto:a@a.test), [terms](a.pdf)"


def test_every_piece_of_a_long_struck_paragraph_is_marked():
    units = read("<html><p><del>" + "Refunds take 30 days. " * 90).units
    assert len(units) > 2
    assert all(unit.text.startswith("~~") and unit.text.strip().endswith("~~") for unit in units)


def test_a_long_html_paragraph_is_cut_without_loss():
    reading = read("<html><p>" + "fish&amp;chips" * 500)
    assert len(reading.units) > 5
    assert "".join(unit.text.strip() for unit in reading.units) == "fish&chips" * 500


MARKDOWN = [
    "# a",
    "## b",
    "",
    "  ",
    "```",
    "---",
    "===",
    "| a | b |",
    "|-|-|",
    "第一章 总则",
    "word " * 200,
    "- c",
]
HTML = [
    "<p>",
    "</p>",
    "<h2>",
    "</h2>",
    "<nav>",
    "</nav>",
    "<pre>",
    "<tr>",
    "<td>",
    "<td rowspan=2 colspan=2>",
    "<del>",
    "</del>",
    "</table>",
    "<br>",
    "<li>",
    "<main>",
    "<!--",
    "-->",
    "<![x",
    "<",
    "&",
    "\n",
    "字",
    "word",
]


@given(st.lists(st.sampled_from(MARKDOWN), min_size=1, max_size=25))
def test_any_markdown_is_tiled(lines):
    assert read("\n".join(lines), "a.md").format in ("markdown", "prose")


@given(st.lists(st.sampled_from([*HTML, "long " * 200]), max_size=30))
def test_any_html_gives_ordered_units(parts):
    assert any("first" in unit.text for unit in read("<main>first</main>" + "".join(parts), "a.html").units)
