"""A LangGraph agent whose tools Sprag guards. The model is scripted, so it needs no key.

In a project where a rule allows one refund an order, it prints the second refund's denial.
"""

from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from sprag.client import Client
from sprag.client.langgraph import guard


@tool
def refund(order: int, amount: int) -> str:
    """Refund an amount on an order."""
    return f"Refunded {amount} on order {order}."


def converse(model: BaseChatModel, prompt: str) -> list[BaseMessage]:
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", guard([refund]))  # in place of ToolNode([refund])
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return list(graph.compile().invoke({"messages": [HumanMessage(prompt)]})["messages"])


def scripted() -> BaseChatModel:
    """Tries the same refund twice. A real model takes its place with `model.bind_tools(...)`."""
    refunds = [
        AIMessage("", tool_calls=[{"id": call_id, "name": "refund", "args": {"order": 17, "amount": 20}}])
        for call_id in ("first", "second")
    ]
    return GenericFakeChatModel(messages=iter([*refunds, AIMessage("Your order is refunded.")]))


if __name__ == "__main__":
    with Client() as sprag, sprag.episode():
        for message in converse(scripted(), "Refund order 17."):
            if message.text:
                print(f"{message.type}: {message.text}")
