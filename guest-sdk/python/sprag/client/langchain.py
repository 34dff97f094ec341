"""Guards the tools of an agent that LangChain's `create_agent` makes.

agent = create_agent(model, [refund], middleware=[Guard(sprag)])
"""

from langchain.agents.middleware import AgentMiddleware

from .langgraph import Wrapper

__all__ = ["Guard"]


class Guard(Wrapper, AgentMiddleware):
    """As `sprag.client.langgraph.guard`. List it last, so that it sees each call as the tool will get it."""
