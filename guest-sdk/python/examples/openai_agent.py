"""An agent of the OpenAI Agents SDK whose tools Sprag guards. The model is scripted, so it needs no key.

In a project where a rule allows one refund an order, it prints the second refund's denial.
"""

from agents import Agent, RunConfig, Runner, ToolCallOutputItem, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from sprag.client import Client
from sprag.client.openai_agents import guard


@function_tool
def refund(order: int, amount: int) -> str:
    """Refund an amount on an order."""
    return f"Refunded {amount} on order {order}."


def scripted() -> ScriptedModel:
    """Tries the same refund twice. The name of a real model takes its place."""
    refunds = [
        [function_call("refund", {"order": 17, "amount": 20}, call_id=it)] for it in ("first", "second")
    ]
    return ScriptedModel([*refunds, [assistant_message("Your order is refunded.")]])


if __name__ == "__main__":
    agent = guard(Agent(name="support", model=scripted(), tools=[refund]))
    with Client() as sprag, sprag.episode():
        run = Runner.run_sync(agent, "Refund order 17.", run_config=RunConfig(tracing_disabled=True))
    for item in run.new_items:
        if isinstance(item, ToolCallOutputItem):
            print(f"tool: {item.output}")
    print(f"ai: {run.final_output}")
