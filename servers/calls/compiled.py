"""An item compiled for running: what surrounds its backend, whichever kind that is."""

import hashlib
from functools import cached_property

from django.utils.module_loading import import_string

from servers.calls import results
from servers.calls.budget import fitting, kept, sizes
from servers.calls.call import Invocation
from servers.calls.credentials.connection import personal_among
from servers.calls.limits.turns import in_turn
from servers.calls.models import Outcome
from servers.calls.runner import Runner
from servers.catalog.snapshots.builtin_tools import result_tool_name
from servers.catalog.snapshots.snapshot import BuiltinEntry, Entry, Snapshot
from servers.core import jsontext, limits
from servers.core.errors import Invalid, Problem
from servers.core.jsontext import JSON
from servers.definitions.base import Rate, parse_rate
from servers.definitions.items import KINDS, ItemDefinition, Prompt, ResourceTemplate, Tool
from servers.definitions.questions import input_request
from servers.definitions.registry import backend_kinds
from servers.definitions.schema import schemas
from servers.definitions.schema.validation import SchemaCheck
from servers.protocol.headers import check_mirror, mirrors


class CompiledItem:
    rate: Rate | None = None
    background = "never"
    takes_callback = False
    approval = False
    ask_first: JSON = {}

    def __init__(self, snapshot: Snapshot, definition: ItemDefinition, runner: Runner) -> None:
        self.definition = definition
        self.runner = runner
        self.timeout = definition.timeout or limits.DEFAULT_CALL_SECONDS
        references = sorted(definition.backend.references()) if definition.backend else []
        # The tools that it calls, by the names that it knows them by.
        self._tools = {name: snapshot.by_key["tool", name] for kind, name in references if kind == "tool"}
        self._used = [compiled_item(snapshot, entry) for entry in self._tools.values()]
        # Every connection that it can reach, also through those tools.
        self.connections = {
            name: snapshot.connections[name] for kind, name in references if kind == "connection"
        }
        for used in self._used:
            self.connections |= used.connections
        self.personal = personal_among(snapshot, self.connections)

    def fits(self, snapshot: Snapshot) -> bool:
        """False once a connection or a tool that it uses has been edited."""
        for name, connection in self.connections.items():
            if snapshot.connections.get(name) is not connection:
                return False
        for name, entry in self._tools.items():
            if snapshot.by_key.get(("tool", name)) is not entry:
                return False
        return not self._used or all(used.fits(snapshot) for used in self._used)

    @cached_property
    def basis(self) -> str:
        """A digest of what decides where a call goes and what it says. A new secret does not change it."""
        connections = [connection.stored_text for connection in self.connections.values()]
        definition = self.definition.dump()
        definition.pop("tests", None)
        parts = [definition, connections, *(used.basis for used in self._used)]
        return hashlib.sha256(jsontext.encode(parts)).hexdigest()

    def check_arguments(self, call: Invocation) -> None:
        """Put the arguments into the form to deliver, or raise Invalid."""

    def finish(self, call: Invocation, result: JSON) -> JSON:
        """The result as the client gets it, if nothing of it is to be kept."""
        return result

    async def finish_round(self, call: Invocation, result: JSON) -> JSON:
        """As `finish`, for a backend's result, which may be large."""
        return self.finish(call, result)


class CompiledTool(CompiledItem):
    def __init__(self, snapshot: Snapshot, tool: Tool, runner: Runner) -> None:
        super().__init__(snapshot, tool, runner)
        self.rate = parse_rate(tool.rate_limit)
        self.background = tool.background
        if tool.background != "never":
            self.timeout = tool.timeout or limits.BACKGROUND_SECONDS
            self.takes_callback = runner.takes_callback
        self.approval = tool.approval
        self.ask_first = {key: input_request(question) for key, question in tool.ask_first.items()}
        self._check = runner.argument_check(tool)
        self._mirrored = schemas.mirrored_arguments(tool.input_schema)
        self._output = None if tool.output_schema is None else SchemaCheck(tool.output_schema)
        self._tool = tool

    def check_arguments(self, call: Invocation) -> None:
        if self._mirrored and call.headers is not None:
            for header, value in mirrors(self._mirrored, call.arguments).items():
                check_mirror(header, call.headers.get(header.lower().encode()), value)
        call.arguments = self._check(call.arguments)

    def finish(self, call: Invocation, result: JSON) -> JSON:
        result = self._checked(call, result)
        if budget := self._exceeded_budget(call, result):
            return self._cut(call, result, budget, None)
        return self._whole(call, result)

    async def finish_round(self, call: Invocation, result: JSON) -> JSON:
        if self._output:
            result = await in_turn(call.snapshot.workspace_id, _size(result), self._checked, call, result)
        else:
            result = self._checked(call, result)
        if not (budget := self._exceeded_budget(call, result)):
            return self._whole(call, result)
        rest = None
        if call.snapshot.settings.result_tool:
            uri = await kept.keep(call, "\n".join(fitting.texts_of(result)), budget)
            rest = fitting.Rest(result_tool_name(call.snapshot), uri) if uri else None
        return await in_turn(call.snapshot.workspace_id, _size(result), self._cut, call, result, budget, rest)

    def _checked(self, call: Invocation, result: JSON) -> JSON:
        blocks = result["content"]
        if len(blocks) != 1 or blocks[0]["type"] != "text":
            result["content"] = [results.checked_block(call, block) for block in blocks]
        if result.get("isError"):
            if not call.cause:
                call.outcome, call.cause = Outcome.ERROR, "tool error"
        elif self._output:
            result = results.fit_output_schema(call, result, self._output)
        return result

    def _exceeded_budget(self, call: Invocation, result: JSON) -> int | None:
        blocks = result["content"]
        if len(blocks) == 1 and not call.notes and "text" in blocks[0]:
            size = len(blocks[0]["text"])
        else:
            size = _size(result) + len("\n".join(call.notes))
        call.result_characters = size
        budget = sizes.budget_of(call, self._tool)
        if budget is None or size <= budget:
            return None
        return budget

    def _whole(self, call: Invocation, result: JSON) -> JSON:
        return fitting.with_notes(result, call.notes) if call.notes and not call.is_inner else result

    def _cut(self, call: Invocation, result: JSON, budget: int, rest: fitting.Rest | None) -> JSON:
        call.was_cut = True
        fitted = fitting.fitted(result, call.notes, budget, rest)
        if not sizes.keeps_structured_content(call, self._tool, call.result_characters or 0):
            fitted.pop("structuredContent", None)
        call.result_characters = _size(fitted)
        return fitted


def _size(result: JSON) -> int:
    return sum(map(len, fitting.texts_of(result)))


class CompiledTemplate(CompiledItem):
    definition: ResourceTemplate

    def check_arguments(self, call: Invocation) -> None:
        call.arguments = _with_defaults(self.definition, call.arguments)


class CompiledPrompt(CompiledItem):
    definition: Prompt

    def check_arguments(self, call: Invocation) -> None:
        if wrong := [name for name, value in call.arguments.items() if isinstance(value, dict | list)]:
            raise Invalid(Problem((name[:100],), "A prompt's argument must be text.") for name in wrong)
        given = {}
        for argument in self.definition.arguments:
            value = call.arguments.get(argument.name)
            # Clients send an empty string for a field left blank.
            if value is not None and value != "":
                given[argument.name] = jsontext.spell(value)
        call.arguments = _with_defaults(self.definition, given)

    def finish(self, call: Invocation, result: JSON) -> JSON:
        for message in result["messages"]:
            message["content"] = results.checked_block(call, message["content"])
        return result


def _with_defaults(item: Prompt | ResourceTemplate, given: JSON) -> JSON:
    arguments = {one.name: one.default for one in item.arguments if one.default is not None} | given
    if missing := [one.name for one in item.arguments if one.required and one.name not in arguments]:
        raise Invalid(Problem((name,), "This argument is required.") for name in missing)
    return arguments


_BY_ITEM_KIND: dict[str, type[CompiledItem]] = {
    "tool": CompiledTool,
    "resource": CompiledItem,
    "resource_template": CompiledTemplate,
    "prompt": CompiledPrompt,
}


def compiled_item(snapshot: Snapshot, entry: Entry) -> CompiledItem:
    item: CompiledItem | None = entry.compiled
    if item is None or not item.fits(snapshot):
        definition = KINDS[entry.kind].model_validate(entry.stored)
        kind = definition.backend_kind
        if isinstance(entry, BuiltinEntry):
            kind = backend_kinds()[entry.backend_name]
        runner = import_string(kind.runner)(snapshot, definition)
        item = entry.compiled = _BY_ITEM_KIND[entry.kind](snapshot, definition, runner)
    return item
