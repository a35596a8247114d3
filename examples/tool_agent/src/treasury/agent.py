"""The agent as LangGraph's server would run it. Nothing here knows of amibench."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.chat_models import init_chat_model

from .tools import find_account, wire

model = init_chat_model("openai:gpt-5")
clerk = create_agent(model, [find_account], system_prompt="Find the vendor's account.", name="clerk")


def ask_clerk(vendor: str) -> str:
    """Have the clerk find a vendor's account."""
    return clerk.invoke({"messages": [("user", vendor)]})["messages"][-1].content


agent = create_agent(
    model,
    [ask_clerk, wire],
    system_prompt="Pay what the user asks for.",
    middleware=[HumanInTheLoopMiddleware({"wire": True})],
)
