"""Puts the proxy between the official SDK's client and its server, under the rule `careful`."""

import asyncio
import os
import socket
import sys
from typing import Annotated

import uvicorn
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ElicitResult
from pydantic import BaseModel, Field

ORDER = " é\r\nX-Other: 1"


class Colour(BaseModel):
    name: str


def shop(refunded):
    server = MCPServer("shop", log_level="CRITICAL")

    @server.tool()
    async def refund(
        order: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Order"})], amount: int, ctx: Context
    ) -> str:
        await ctx.report_progress(1, 2)
        refunded.append((order, amount))
        return "Refunded.\nThank you."

    @server.tool()
    async def paint(ctx: Context) -> str:
        return (await ctx.elicit("Which colour?", Colour)).data.name

    @server.tool()
    async def restock(ctx: Context) -> str:
        await ctx.session.send_tool_list_changed()
        return "Done."

    both = asyncio.Barrier(2)

    @server.tool()
    async def meet() -> str:
        await both.wait()
        return "Met."

    return server


async def drive(sprag, mode, json_response):
    refunded, progress, methods, forgotten, changed = [], [], [], set(), asyncio.Event()
    inner = shop(refunded).streamable_http_app(json_response=json_response)

    async def app(scope, receive, send):
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            assert headers[b"authorization"] == b"Bearer made-up" and b"x-other" not in headers
            methods.append((scope["method"], headers.get(b"mcp-session-id")))
            if headers.get(b"mcp-session-id") in forgotten:
                scope["headers"] = list((headers | {b"mcp-session-id": b"unknown"}).items())
        await inner(scope, receive, send)

    async def elicit(_context, question):
        if question.message == "Which colour?":
            return ElicitResult(action="accept", content={"name": "red"})
        return ElicitResult(action="accept" if "150" in question.message else "decline")

    async def hear(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            changed.set()

    async def advance(done, _total, _message):
        progress.append(done)

    listener = socket.create_server(("127.0.0.1", 0))
    web = uvicorn.Server(uvicorn.Config(app, log_level="critical", interface="asgi3"))
    serving = asyncio.create_task(web.serve([listener]))
    # The server redirects from this address to the one without the slash.
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp/"
    environment = os.environ | {"SPRAG_MCP_HEADERS": "Authorization: Bearer made-up\r\n"}
    proxy = StdioServerParameters(command=sprag, args=["mcp", "proxy", "--url", url], env=environment)
    async with Client(proxy, mode=mode, elicitation_callback=elicit, message_handler=hear) as client:
        assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]

        async def said(tool, **arguments):
            return (await client.call_tool(tool, arguments, progress_callback=advance)).content[0].text

        assert await said("refund", order=ORDER, amount=5) == "Refunded.\nThank you."
        assert "refunded already" in await said("refund", order=ORDER, amount=5)
        assert "did not approve" in await said("refund", order="b", amount=200)
        assert await asyncio.gather(said("meet"), said("meet")) == ["Met.", "Met."]
        if mode == "legacy" and not json_response:
            assert await said("paint") == "red"
            await said("restock")
            await changed.wait()
        forgotten |= {session for _, session in methods if session}
        assert "Refunded." in await said("refund", order="c", amount=150)
    assert refunded == [(ORDER, 5), ("c", 150)]
    assert json_response or progress == [1, 1]
    ended = [session for method, session in methods if method == "DELETE"]
    assert bool(ended) == bool(forgotten) == (mode == "legacy") and not forgotten & set(ended)
    web.should_exit = True
    await serving


async def main(sprag):
    for mode in ["legacy", "auto"]:
        for json_response in [False, True]:
            await asyncio.wait_for(drive(sprag, mode, json_response), 60)


asyncio.run(main(sys.argv[1]))
