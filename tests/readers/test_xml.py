import random

import pytest

from tests.readers.reading import holding, read, sliced


def pom(separator):
    def plugin(number):
        options = separator.join(f"<option{n}>value {n}</option{n}>" for n in range(60))
        parts = [f"<artifactId>plugin-{number}</artifactId>", "<!-- not </plugin> yet -->"]
        parts += [
            "<configuration>",
            options,
            f"<dataFile>data{number * 7}.exec</dataFile>",
            "</configuration>",
        ]
        return separator.join(["<plugin>", *parts, "</plugin>"])

    plugins = separator.join(map(plugin, range(30)))
    return f'<?xml version="1.0"?>{separator}<project><plugins>{separator}{plugins}</plugins></project>\n'


@pytest.mark.parametrize("separator", ["\n", ""])
def test_an_element_stands_under_the_names_around_it(workspace, separator):
    reading = read(pom(separator), "pom.xml")
    assert reading.summary == "XML, project of plugins"
    assert holding(reading, "data119.exec").label == "plugins/plugin[plugin-17]/configuration"
    text = sliced(workspace, "pom.xml", pom(separator), "which data file does plugin-17 read?", budget=250)
    above, found, _ = text.partition("data119.exec")
    assert found and above.rpartition("plugin[")[2].startswith("plugin-17]")


def test_any_tags_are_read_without_a_gap():
    chance = random.Random(2)
    pieces = [
        "<a>",
        "</a>",
        "<ab/>",
        '<b name="x>y">',
        "</b >",
        "<!--",
        "-->",
        "<![CDATA[",
        "]]>",
        "\n",
        "字" * 400,
    ]
    for _ in range(300):
        read(f"<r><c>1</c>{''.join(chance.choices(pieces, k=40))}</r>", "a.xml")


def test_deep_nesting_and_entities_are_only_text():
    deep = '<!DOCTYPE a [<!ENTITY e "eee">]>' + "<a>" * 3000 + "&e;" + "</a>" * 3000
    assert holding(read(deep, "a.xml"), "&e;")


def test_text_that_only_starts_with_a_tag_is_not_xml():
    assert read("<note><b>hi</b></note>\n" + "step done\n" * 100).format != "xml"
