"""Drives the server named by its arguments with the official SDK, under the rule `careful`."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def main(mode, command, *args):
    answers = ["accept", "decline"]

    async def elicit(_context, question):
        assert "careful: A person should see this." in question.message
        return ElicitResult(action=answers.pop(0))

    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    async with Client(server, mode=mode, elicitation_callback=elicit) as client:
        print(client.protocol_version)
        assert {"read_file", "write_file"} <= {tool.name for tool in (await client.list_tools()).tools}
        for name, refusal in [
            ("a.txt", None),
            ("b.lock", "Lock files"),
            ("c.cfg", None),
            ("d.cfg", "did not approve"),
        ]:
            path = Path(name).absolute()
            result = await client.call_tool("write_file", {"path": str(path), "content": "héllo"})
            assert bool(result.is_error) == bool(refusal) != path.exists(), result
            assert (refusal or "") in result.content[0].text
        read = await client.call_tool("read_file", {"path": str(Path("a.txt").absolute())})
        assert read.content[0].text == "héllo"
    assert not answers


asyncio.run(main(*sys.argv[1:]))
