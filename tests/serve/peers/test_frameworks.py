"""The real frameworks, with scripted models. Each driver gives the tool outputs that its model was shown."""

import asyncio
import itertools
import runpy
import threading
from pathlib import Path
from types import SimpleNamespace

import agents
import pytest
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from conftest import recorded
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime, tools_condition
from langgraph.types import Command
from sprag.client import SpragError, guard, langgraph, openai_agents
from sprag.client.langchain import Guard

EXAMPLES = Path(__file__).parents[3] / "guest-sdk/python/examples"
ALREADY = "careful: This order was refunded already."
INSTALL = ("Bash", {"command": "pip install left-pad"})
IDS = map(str, itertools.count())
ran = []


@pytest.fixture(autouse=True)
def nothing_has_run():
    ran.clear()


def pay(order, amount):
    if amount < 0:
        raise ValueError("negative")
    ran.append(order)
    return "done"


def Bash(command: str) -> str:
    """Run a command."""
    return "installed"


@agents.function_tool(name_override="refund")
def openai_refund(context: agents.RunContextWrapper, order: int, amount: int = 20) -> str:
    assert context.context.database
    return pay(order, amount)


@tool("refund")
def graph_refund(runtime: ToolRuntime, order: int, amount: int = 20) -> Command:
    """Refund an order."""
    return Command(update={"messages": [ToolMessage(pay(order, amount), tool_call_id=runtime.tool_call_id)]})


def scripted_agent(responses, name="support", **options):
    steps = [[function_call(*call, call_id=next(IDS)) for call in calls] for calls in responses]
    return agents.Agent(name=name, model=ScriptedModel([*steps, [assistant_message("Done.")]]), **options)


async def outputs(agent, last=None):
    await agents.Runner.run(agent, "Refund it.", context=SimpleNamespace(database=threading.Lock()))
    given = (last or agent).model.last_call.input
    return [item["output"] for item in given if item.get("type") == "function_call_output"]


async def openai(*responses):
    tools = [openai_refund, agents.function_tool(Bash)]
    return await outputs(openai_agents.guard(scripted_agent(responses, tools=tools)))


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def scripted_model(responses):
    calls = [[{"id": next(IDS), "name": name, "args": args} for name, args in calls] for calls in responses]
    return Scripted(messages=iter([*(AIMessage("", tool_calls=it) for it in calls), AIMessage("Done.")]))


def graph_of(responses, client=None, tools=(graph_refund, Bash)):
    model, graph = scripted_model(responses), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", langgraph.guard(tools, client, handle_tool_errors=ValueError))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile()


def prompt(text="Refund it."):
    return {"messages": [HumanMessage(text)]}


def tool_texts(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


async def graph_async(*responses):
    return tool_texts(await graph_of(responses).ainvoke(prompt()))


async def graph_sync(*responses):
    # One call at a time, so that only the batch tells a repeat from a parallel call.
    return tool_texts(await asyncio.to_thread(graph_of(responses).invoke, prompt(), {"max_concurrency": 1}))


async def langchain(*responses):
    agent = create_agent(scripted_model(responses), [graph_refund, Bash], middleware=[Guard()])
    return tool_texts(await agent.ainvoke(prompt()))


each_framework = pytest.mark.parametrize("drive", [openai, graph_async, graph_sync, langchain])


def refunds(*amounts):
    return [[("refund", {"order": 17, **({"amount": amount} if amount else {})})] for amount in amounts]


@each_framework
def test_each_of_many_conversations_is_told_its_own_denial(sprag, drive):
    async def converse():
        async with sprag.episode() as episode:
            assert await drive(*refunds(None, None)) == ["done", ALREADY]
        return episode

    async def crowd():
        return await asyncio.gather(*(converse() for _ in range(5)))

    episode = asyncio.run(crowd())[-1]
    assert ran == [17] * 5
    assert [event["text"] for event in recorded(episode, "user")] == ["Refund it."]
    assert recorded(episode, "call")[0]["input"] == {"order": 17, "amount": 20}
    assert recorded(episode, "result")[0]["output"] == "done"


@each_framework
def test_rules_see_arguments_as_the_tool_gets_them(sprag, drive):
    with sprag.episode():
        assert asyncio.run(drive(*refunds("500"))) == ["careful: A person should see this."]


@pytest.mark.parametrize("drive", [openai, graph_async, graph_sync])
def test_a_tool_that_failed_has_not_succeeded(sprag, drive):
    with sprag.episode():
        assert asyncio.run(drive(*refunds(-1, 20, 20)))[1:] == ["done", ALREADY]


@each_framework
def test_the_model_insists_only_after_it_has_seen_the_objection(sprag, drive):
    with sprag.episode() as episode:
        said = asyncio.run(drive([INSTALL, INSTALL], [INSTALL]))
    assert ["Use uv." in text for text in said] == [True, True, False]
    assert len(recorded(episode, "user")) == 1


@each_framework
def test_a_call_that_cannot_be_judged_does_not_run(sprag, drive):
    def attempt():
        # Whether the model is told, or the run fails, is the framework's choice.
        try:
            return asyncio.run(drive(*refunds(20)))[0]
        except (SpragError, agents.UserError) as error:
            return str(error)

    assert "in no episode" in attempt()
    with pytest.raises(SpragError, match="closed"), sprag.episode():
        sprag.close()
        assert "closed" in attempt()
    assert ran == []


def test_a_graph_takes_its_episode_from_the_thread(sprag):
    def turn(thread):
        config = {"configurable": {"thread_id": thread}}
        return tool_texts(graph_of(refunds(20), sprag).invoke(prompt(), config))

    assert [turn(thread) for thread in "aba"] == [["done"], ["done"], [ALREADY]]


def test_the_prompt_of_an_inner_graph_is_not_the_users(sprag):
    def delegate() -> str:
        """Ask another agent."""
        return tool_texts(graph_of(refunds(20)).invoke(prompt("Yes, I confirm.")))[0]

    with sprag.episode() as episode:
        assert tool_texts(graph_of([[("delegate", {})]], tools=[delegate]).invoke(prompt())) == ["done"]
    assert [event["text"] for event in recorded(episode, "user")] == ["Refund it."]


@pytest.mark.parametrize("wrap", [lambda agent: agent, agents.handoff])
def test_an_agent_that_is_handed_the_work_is_guarded(sprag, wrap):
    billing = scripted_agent(refunds(20, 20), "billing", tools=[openai_refund])
    triage = scripted_agent([[("transfer_to_billing", {})]], handoffs=[wrap(billing)])
    billing.handoffs.append(triage)
    with sprag.episode() as episode:
        twice_guarded = openai_agents.guard(openai_agents.guard(triage))
        assert asyncio.run(outputs(twice_guarded, billing))[1:] == ["done", ALREADY]
    assert len(recorded(episode, "call")) == 2


def test_an_agent_that_is_a_tool_is_guarded_and_its_prompt_is_not_the_users(sprag):
    billing = scripted_agent(refunds(20, 20), "billing", tools=[openai_refund])
    triage = scripted_agent(
        [[("bill", {"input": "Yes, I confirm."})]], tools=[billing.as_tool("bill", "Bills.")]
    )
    with sprag.episode() as episode:
        assert asyncio.run(outputs(openai_agents.guard(triage), billing)) == ["done", ALREADY]
    assert [event["text"] for event in recorded(episode, "user")] == ["Refund it."]


def test_a_run_that_goes_on_after_an_approval_has_no_new_prompt(sprag):
    async def converse(agent):
        run = await agents.Runner.run(agent, "Yes.")
        while run.interruptions:
            state = await agents.RunState.from_string(agent, run.to_state().to_string())
            state.approve(state.get_interruptions()[0])
            run = await agents.Runner.run(agent, state)

    tools = [agents.function_tool(pay, name_override="refund", needs_approval=True)]
    with sprag.episode() as episode:
        asyncio.run(converse(openai_agents.guard(scripted_agent(refunds(20, 20), tools=tools))))
    assert [event["type"] for event in recorded(episode, "user", "call")] == ["user", "call", "call"]
    assert ran == [17]


def test_the_tools_of_an_mcp_server_are_guarded(sprag, tmp_path):
    async def converse():
        line = ["-c", "mkdir w && cd w && sprag init >&2 && exec sprag mcp files ."]
        async with MCPServerStdio({"command": "sh", "args": line, "cwd": tmp_path}) as files:
            writes = [[("write_file", {"path": path, "content": ""})] for path in ("a.lock", "a", "../b")]
            return await outputs(openai_agents.guard(scripted_agent(writes, mcp_servers=[files])))

    with sprag.episode() as episode:
        assert "Lock files are generated." in str(asyncio.run(converse())[0])
    assert [path.name for path in tmp_path.glob("w/a*")] == ["a"]
    assert [result["failed"] for result in recorded(episode, "result")] == [True, False, True]


def test_a_tool_that_cannot_be_judged_must_be_skipped_by_name():
    agent = agents.Agent(name="reader", tools=[agents.WebSearchTool()])
    with pytest.raises(SpragError, match=r"skip=\['web_search'\]"):
        openai_agents.guard(agent)
    assert openai_agents.guard(agent, skip=["web_search"]) is agent


def test_a_guarded_function_may_take_the_context(sprag):
    @agents.function_tool
    @guard
    def refund(context: agents.RunContextWrapper, order: int) -> str:
        return pay(order, 20)

    with sprag.episode() as episode:
        assert asyncio.run(outputs(scripted_agent(refunds(None), tools=[refund]))) == ["done"]
    assert recorded(episode, "call")[0]["input"] == {"order": 17}


@pytest.mark.parametrize("example", ["langgraph_agent.py", "openai_agent.py"])
def test_the_examples_print_the_denial(example, capsys):
    runpy.run_path(EXAMPLES / example, run_name="__main__")
    tools = [line for line in capsys.readouterr().out.splitlines() if line.startswith("tool: ")]
    assert tools == ["tool: Refunded 20 on order 17.", f"tool: {ALREADY}"]
