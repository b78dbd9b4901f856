"""The last step of the support bot's tutorial. The docs' tests run the others."""

import httpx2

from tests.chat.proxy.provider import provider, proxy  # noqa: F401
from tests.conftest import ROOT


def test_the_proxy_answers_from_documents_and_never_from_outputs(workspace, provider):  # noqa: F811
    workspace.add(ROOT / "examples/support-bot/docs")
    workspace.capture("退货运费谁承担 zanzibar")
    with proxy(provider.url, "--knowledge", "--budget", 4000) as url:
        body = {"model": "m", "messages": [{"role": "user", "content": "退货运费谁承担？"}]}
        assert httpx2.post(f"{url}/v1/chat/completions", json=body).status_code == 200
    assert "买家承担" in str(provider.last) and "zanzibar" not in str(provider.last)


def test_a_folder_of_documents_is_not_taken_for_an_empty_workspace(cli, project):
    (project / "docs").mkdir()
    (project / "docs/returns.md").write_text("Returns are free.")
    result = cli("proxy", "--upstream", "http://127.0.0.1:1", "--port", "0", "--knowledge", "docs")
    assert "ctxmode add FOLDER" in result.err
    assert [path.name for path in (project / "docs").iterdir()] == ["returns.md"]
