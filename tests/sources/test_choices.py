import pytest

from ctxmode.connectors.access import Access
from ctxmode.errors import Denied

PASSWORD = "Tr0ub4dor-3xq9"


def test_a_document_stays_unmasked_through_its_versions(workspace, project):
    def shown_in():
        return {hit.id for hit in workspace.search("router") if PASSWORD in hit.text}

    for name in ("manual.md", "notes.md"):
        (project / name).write_text(f"The router has password={PASSWORD}\n")
    workspace.add(".")
    assert shown_in() == set()
    workspace.add("manual.md", mask=False)
    assert shown_in() == {"manual.md"}
    (project / "manual.md").write_text(f"The new router has password={PASSWORD}\n")
    workspace.add(".")
    assert PASSWORD in workspace.slice("manual.md").text
    assert shown_in() == {"manual.md"}
    workspace.add("manual.md", mask=True)
    assert shown_in() == set()


def test_only_the_owner_leaves_a_text_unmasked(workspace):
    texts = [{"id": "manual", "text": f"The router has password={PASSWORD}"}]
    with pytest.raises(Denied):
        workspace.acting_for(Access()).add_texts(texts, mask=False)
    workspace.add_texts(texts, mask=False)
    assert PASSWORD in workspace.retrieve("router").text


def test_a_given_encoding_lasts_until_the_file_is_saved_as_utf8(workspace, project):
    file = project / "names.txt"
    file.write_bytes("Žluť".encode("iso8859-2"))
    workspace.add(file, encoding="iso8859-2")
    file.write_bytes("Kůň".encode("iso8859-2"))
    assert workspace.slice(file).text == "Kůň"
    file.write_text("Kůň!", encoding="utf-8")
    assert workspace.slice(file).text == "Kůň!"
    assert workspace.slice("乙".encode("big5"), encoding="big5").text == "乙"
