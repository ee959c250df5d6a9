"""How long a call's result may be."""

from servers.calls.call import Invocation
from servers.definitions.items import Tool


def budget_of(call: Invocation, tool: Tool) -> int | None:
    """In characters. None if the result is never cut, as when a script reads it."""
    budget = tool.max_text or call.snapshot.settings.max_text
    if isinstance(budget, str) or call.is_inner:
        return None
    return budget


def keeps_structured_content(call: Invocation, tool: Tool, characters: int) -> bool:
    """A result that is cut loses it, unless it has an output schema: clients would then refuse the result."""
    budget = budget_of(call, tool)
    return budget is None or characters <= budget or tool.output_schema is not None
