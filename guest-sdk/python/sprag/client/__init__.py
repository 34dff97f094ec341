"""Put Sprag in front of an agent that is written in Python.

    @guard
    def refund(order: int, amount: int) -> str: ...

    with Client() as sprag, sprag.episode("support/17") as episode:
        episode.message("user", "Refund my order.")
        refund(17, 20)  # raises Denied if a rule objects

It needs only the standard library. The modules `openai_agents`, `langgraph` and `langchain` beside this
one guard the tools of those frameworks.
"""

from ._client import Client
from ._episode import Episode, guard
from ._values import Block, Denied, SpragError, Stopped

__all__ = ["Block", "Client", "Denied", "Episode", "SpragError", "Stopped", "guard"]
