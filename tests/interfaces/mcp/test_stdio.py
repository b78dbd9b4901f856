import json
import os

import anyio
from mcp import Client, StdioServerParameters

from ctxmode.text.tokens import count_tokens


def test_an_agent_slices_reads_back_and_searches(project, tmp_path):
    lines = [f"step {number} went well" for number in range(3000)]
    lines[1500] = "the walrus was last seen in Oslo"
    (project / "build.log").write_text("\n".join(lines))
    (project / ".env").write_text("KEY=value")

    async def session():
        async with Client(
            StdioServerParameters(command="ctxmode", args=["mcp"], env=dict(os.environ))
        ) as client:
            tools = [tool for tool in (await client.list_tools()).tools if tool.name in ("slice", "search")]
            assert [tool.annotations.read_only_hint for tool in tools] == [True, True]
            listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
            assert count_tokens(json.dumps(listed, separators=(",", ":"))) <= 350

            cut = await client.call_tool("slice", {"source": "build.log", "question": "where is the walrus?"})
            assert cut.structured_content is None and "Oslo" in cut.content[0].text
            handle = cut.content[0].text.split('source="')[1].split('"')[0]
            rest = await client.call_tool("slice", {"source": handle, "lines": "8-8"})
            assert rest.content[0].text.endswith("\nstep 7 went well")
            assert (
                "Oslo"
                in (await client.call_tool("search", {"query": "walrus", "limit": None})).content[0].text
            )

            for arguments in ({"source": ".env"}, {"source": str(tmp_path)}, {"path": "build.log"}):
                assert (await client.call_tool("slice", arguments)).is_error
            misplaced = await client.call_tool("slice", {"source": ".", "name": "Cart.total"})
            assert "go in `params`" in misplaced.content[0].text

    anyio.run(session)
