"""Guards the tools of the OpenAI Agents SDK.

agent = guard(Agent(name="support", tools=[refund]))

async with sprag.episode("support/17"):
    await Runner.run(agent, "Refund my order.")
"""

from __future__ import annotations

import copy
import functools
import inspect
import json
import uuid
import weakref
from collections.abc import Collection
from typing import Any, TypeVar

import agents
from agents.function_schema import function_schema
from agents.tool import _FailureHandlingFunctionToolInvoker

from ._episode import Episode, Role, current, recording
from ._values import SpragError, as_received

__all__ = ["guard"]

_A = TypeVar("_A")
_ROLES: dict[object, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_GUARDRAIL = "sprag"
# A name for each run under way, by the identity of the `usage` that its contexts share.
_RUNS: dict[int, str] = {}


def guard(agent: _A, *, skip: Collection[str] = ()) -> _A:
    """Have Sprag judge the calls of an agent, of its MCP servers, and of the agents that it hands work to.

    The agents are changed in place. Each call belongs to the episode whose `with` block the run is in. A
    denial becomes the tool's output, so the model reads its reason.

    Only function tools and MCP tools can be judged. Any other is an error, unless `skip` has its name.
    """
    _guard(agent, frozenset([skip] if isinstance(skip, str) else skip), set())
    return agent


def _guard(agent: Any, skip: frozenset[str], seen: set[int]) -> None:
    if not isinstance(agent, agents.Agent):
        raise SpragError(f"`guard` takes an `Agent`, and was given a `{type(agent).__name__}`")
    if id(agent) in seen:
        return
    seen.add(id(agent))
    if getattr(agent, "capabilities", None) and agent.name not in skip:
        raise SpragError(
            f"the tools of a sandbox cannot be judged; to allow them, give `skip=[{agent.name!r}]`"
        )
    tools = [tool if tool.name in skip else _guarded_tool(tool) for tool in agent.tools]
    if any(new is not old for new, old in zip(tools, agent.tools, strict=True)):
        agent.tools = tools
    for tool in tools:
        if isinstance(tool, agents.FunctionTool) and tool._agent_instance:
            _guard(tool._agent_instance, skip, seen)
    for server in agent.mcp_servers:
        if server.name not in skip:
            _guard_server(server)
    for target in agent.handoffs:
        if isinstance(target, agents.Handoff):
            _guard_handoff(target, skip)
        else:
            _guard(target, skip, seen)


def _is_guarded(tool_or_server: Any) -> bool:
    return any(guardrail.name == _GUARDRAIL for guardrail in tool_or_server.tool_input_guardrails or ())


def _add_guardrail(tool_or_server: Any, check: Any) -> None:
    """It comes last, so that a call which another guardrail refuses is not recorded as allowed."""
    others = tool_or_server.tool_input_guardrails or ()
    tool_or_server.tool_input_guardrails = [*others, agents.ToolInputGuardrail(check, _GUARDRAIL)]


def _guarded_tool(original: Any) -> Any:
    if not isinstance(original, agents.FunctionTool):
        name = original.name
        raise SpragError(
            f"`{name}` is no function tool and cannot be judged; to allow it, give `skip=[{name!r}]`"
        )
    if _is_guarded(original):
        return original
    tool, schema = copy.copy(original), _schema(original)
    allowed: weakref.WeakKeyDictionary[Any, tuple[Episode, str]] = weakref.WeakKeyDictionary()

    async def judge(data: Any) -> Any:
        context, episode, call_id = data.context, current(), uuid.uuid4().hex
        await _record_prompt(episode, context)
        arguments = as_received(schema, _parsed(context.tool_arguments))
        batch = f"{_run_of(context)}/{context.usage.requests}"
        if block := await episode._ajudge(call_id, context.qualified_tool_name, arguments, batch):
            return agents.ToolGuardrailFunctionOutput.reject_content(block.message, block)
        allowed[context] = (episode, call_id)
        return agents.ToolGuardrailFunctionOutput.allow()

    # The SDK turns a tool's exception into ordinary output before any hook sees it. Rules must know that
    # the call failed, so the result is taken from beneath that handler.
    has_handler = isinstance(tool.on_invoke_tool, _FailureHandlingFunctionToolInvoker)
    inner = tool.on_invoke_tool._invoke_tool_impl if has_handler else tool.on_invoke_tool

    async def invoke(context: Any, arguments: str) -> Any:
        # An agent that is a tool is invoked again, with no guardrail, when its own paused run goes on.
        call = allowed.pop(context, None)
        return await (recording(*call, inner(context, arguments)) if call else inner(context, arguments))

    if has_handler:
        tool.on_invoke_tool._invoke_tool_impl = functools.wraps(inner)(invoke)
    else:
        tool.on_invoke_tool = invoke
    _add_guardrail(tool, judge)
    return tool


def _schema(tool: Any) -> Any:
    """The Pydantic model of a decorated function's arguments."""
    function = getattr(tool, "__wrapped__", None)
    if function is None:
        return None
    function = function if inspect.isroutine(function) else function.__call__
    return function_schema(function, use_docstring_info=False, strict_json_schema=False).params_pydantic_model


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments


def _guard_server(server: Any) -> None:
    """Its tools are made anew for each turn, and only the server's own reply says whether a call failed."""
    if _is_guarded(server):
        return
    from mcp.types import CallToolResult

    call_tool = server.call_tool

    async def prompt(data: Any) -> Any:
        await _record_prompt(current(), data.context)
        return agents.ToolGuardrailFunctionOutput.allow()

    def outcome(result: Any) -> tuple[str, bool]:
        texts = [part.text for part in result.content if part.type == "text"]
        return "\n".join(texts), bool(result.model_dump(by_alias=True, exclude={"content"})["isError"])

    async def guarded(tool_name: str, arguments: dict[str, Any] | None, *args: Any, **kwargs: Any) -> Any:
        episode, call_id = current(), uuid.uuid4().hex
        if block := await episode.ajudge(call_id, tool_name, arguments or {}):
            return CallToolResult.model_validate(
                {"content": [{"type": "text", "text": block.message}], "isError": True}
            )
        return await recording(episode, call_id, call_tool(tool_name, arguments, *args, **kwargs), outcome)

    server.call_tool = guarded
    _add_guardrail(server, prompt)


def _guard_handoff(handoff: Any, skip: frozenset[str]) -> None:
    """A `Handoff` names its agent only when it is taken."""
    take = handoff.on_invoke_handoff
    if getattr(take, "__module__", None) != __name__:

        async def guarded(context: Any, arguments: str) -> Any:
            return guard(await take(context, arguments), skip=skip)

        handoff.on_invoke_handoff = guarded


def _run_of(context: Any) -> str:
    key = id(context.usage)
    if key not in _RUNS:
        _RUNS[key] = uuid.uuid4().hex
        weakref.finalize(context.usage, _RUNS.pop, key)
    return _RUNS[key]


async def _record_prompt(episode: Episode, context: Any) -> None:
    """Record the messages of the run's input that follow its last tool output."""
    run, messages = _run_of(context), list[tuple[Role, str]]()
    if run in episode._turns_recorded:
        return
    for item in reversed(context.turn_input):
        if item.get("type") == "function_call_output":
            break
        if role := _ROLES.get(item.get("role")):
            content = item["content"]
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            messages.append((role, text))
    # A run that goes on after an approval has its old input, and an old "yes" must not count as a new one.
    prompt = hash(tuple(messages))
    new = [] if context._approvals and prompt in episode._turns_recorded else messages[::-1]
    await episode._pool.in_thread(lambda: episode._record_turn(run, new))
    episode._turns_recorded.add(prompt)
