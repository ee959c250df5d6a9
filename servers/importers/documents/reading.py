"""Reads a document. Keys are always text, and some scalars are `Spelled`.

libyaml supplies only the syntax: PyYAML's own loaders follow YAML 1.1, and take several times as long.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from servers import jsontext, limits
from servers.errors import Invalid, Place, Problem, Refused
from servers.importers.documents.scalars import unquoted

# What aliases may add to a document, in values. Text counts as one more for each 32 characters.
ALIASED_VALUES = 2_000_000
# Each takes many times more memory than the two or three bytes that can spell it.
VALUES = 5_000_000
_TOO_MANY = "A document can have at most {:,} values."
# What comes before each value of JSON, and the text up to the next.
_JSON_VALUE = re.compile(r"""[,\[{](?:[^,\[{"]++|"(?:[^"\\]++|\\.)*+"?)*+""", re.DOTALL)

_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_STANDARD + name for name in ("str", "binary", "timestamp", "value"))}
_TAGS = {None, *_TEXT_TAGS, *(_STANDARD + name for name in ("int", "float", "bool", "null", "map", "seq"))}
# libyaml refuses these, or takes them for line breaks as YAML 1.1 did.
_MISREAD = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_ADVICE = {
    r"(?m)^ *\t": "Indent with spaces, not tabs.",
    r"(?m)^```": "Remove the ``` lines around it.",
    "\xa0": "It has no-break spaces, as text copied from a web page does. Retype them.",
}
_MERGE: Any = object()


def decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"Line {line}: This is not UTF-8 text. Save the file as UTF-8.") from None


def read(text: str, *, strict: bool = False, most_values: int = VALUES) -> Any:
    """`strict` refuses `{a: one, two}`, where a comma in text has made a key of its second half."""
    try:
        value = (_read_json if re.match(r"\s*([{\[]|//|/\*)", text) else _read_yaml)(
            text, strict, most_values
        )
        jsontext.check_depth(value)
    except (jsontext.TooDeep, RecursionError):
        raise Refused(f"The document is {jsontext.TooDeep()}.") from None
    return value


def _read_json(text: str, strict: bool, most_values: int) -> Any:
    may_have_more = sum(map(text.count, ",[{")) > most_values
    if may_have_more and next(islice(_JSON_VALUE.finditer(text), most_values, None), None):
        raise Refused(_TOO_MANY.format(most_values))
    try:
        value = json.loads(text, object_pairs_hook=_object, parse_float=unquoted, parse_constant=str)
        if _SURROGATE_ESCAPE.search(text):
            jsontext.encode(value)
    except json.JSONDecodeError as error:
        try:
            return _read_yaml(text, strict, most_values)
        except Refused:
            reason = "JSON has no comments" if text[error.pos :].startswith(("//", "/*")) else error.msg
            raise Refused(
                f"Line {error.lineno}, column {error.colno}: This is not valid JSON ({reason})."
            ) from None
    except UnicodeEncodeError:
        raise Refused("The document has a \\u escape that is only half of a character.") from None
    except ValueError:
        raise Refused("The document has a number with too many digits.") from None
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise Refused(
                    f"The key “{key}” appears twice in the object that starts with “{pairs[0][0]}”."
                )
            seen.add(key)
    return found


def _events(text: str) -> Iterator[Any]:
    if not _MISREAD.search(text):
        return _events_of(text)
    used = set(text)
    odd = sorted(filter(_MISREAD.match, used))
    spare = (chr(code) for code in range(0x10FFFD, 0xFFFF, -1) if chr(code) not in used)
    stand_ins = dict(zip(odd, spare, strict=False))
    masked = text.translate(str.maketrans(stand_ins))
    return _unmasked(_events_of(masked), {ord(mask): real for real, mask in stand_ins.items()})


class _Slices:
    """Given the text itself, libyaml would keep a copy of all of it."""

    def __init__(self, text: str) -> None:
        self._text, self._end = text, 0

    def read(self, size: int) -> str:
        start, self._end = self._end, self._end + size
        return self._text[start : self._end]


def _events_of(text: str) -> Iterator[Any]:
    return iter(yaml.CBaseLoader(_Slices(text)).get_event, None)  # type: ignore[arg-type]


def _unmasked(events: Iterator[Any], table: dict[int, str]) -> Iterator[Any]:
    for event in events:
        if type(event) is ScalarEvent and not event.value.isascii():
            event.value = event.value.translate(table)
        yield event


def _read_yaml(text: str, strict: bool, most_values: int) -> Any:
    try:
        return _Builder(_events(text), strict, most_values).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        assert mark
        near = "\n".join(text.split("\n", mark.line + 1)[max(mark.line - 1, 0) : mark.line + 1])
        advice = next((f" {words}" for sign, words in _ADVICE.items() if re.search(sign, near)), "")
        if "mapping values" in str(error.problem) and not advice:
            advice = " Check the indentation, and put text that holds “: ” in quotes."
        reason = ", ".join(filter(None, (error.context, error.problem)))
        raise Refused(
            f"Line {mark.line + 1}, column {mark.column + 1}: This is not valid YAML ({reason}).{advice}"
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise Refused("This is not YAML or JSON text.") from None


def _refusal(event: Any, message: str) -> Refused:
    return Refused(f"Line {event.start_mark.line + 1}: {message}")


class _Builder:
    def __init__(self, events: Iterator[Any], strict: bool, most_values: int) -> None:
        self._events = events
        self._strict = strict
        self._most_values = most_values
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._aliased = 0
        self._values = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                if found is not None:
                    raise _refusal(event, "A second document starts here. Put each in a file of its own.")
                found = value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        self._values += 1
        if self._values > self._most_values:
            raise Refused(_TOO_MANY.format(self._most_values))
        kind = type(event)
        if kind is AliasEvent:
            return self._alias(event)
        if event.tag not in _TAGS:
            raise _refusal(
                event, f"The tag {event.tag} is not supported. Put text that starts with ! in quotes."
            )
        before = self._size
        self._size += 1
        if kind is ScalarEvent:
            value = event.value
            self._size += len(value) >> 5
            if (event.tag or not event.style) and event.tag not in _TEXT_TAGS:
                value = unquoted(value)
        elif depth > limits.NESTING:
            raise jsontext.TooDeep
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1, self._strict and event.flow_style)
        else:
            value = []
            while type(member := next(self._events)) is not SequenceEndEvent:
                value.append(self._value(member, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(
                event, f"*{event.anchor} names no earlier anchor. Put text that starts with * in quotes."
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > ALIASED_VALUES:
            raise _refusal(event, f"Aliases can add at most {ALIASED_VALUES:,} values to a document.")
        return value

    def _mapping(self, depth: int, needs_values: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while type(event := next(self._events)) is not MappingEndEvent:
            if type(event) is not ScalarEvent:
                raise _refusal(event, "A key must be text. Put text that starts with { or [ in quotes.")
            key = _MERGE if event.value == "<<" and not event.style else event.value
            if key in found:
                raise _refusal(event, f"The key “{event.value}” appears twice.")
            self._size += len(event.value) >> 5
            member = next(self._events)
            if needs_values and type(member) is ScalarEvent and not member.value and not member.style:
                raise _refusal(event, "A key inside { } has no value. Put text that holds a comma in quotes.")
            found[key] = self._value(member, depth)
        if _MERGE not in found:
            return found
        sources = found.pop(_MERGE)
        merged: dict[str, Any] = {}
        for source in reversed(sources) if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise _refusal(event, "<< takes a mapping, or a list of mappings.")
            merged |= source
        return merged | found


def with_lines(error: Invalid, text: str) -> Invalid:
    """Adds to each problem the line of its place, or of the nearest place above it."""
    wanted = {problem.place[:end] for problem in error.problems for end in range(1, len(problem.place) + 1)}
    lines = _lines(text, wanted)

    def located(problem: Problem) -> Problem:
        for end in range(len(problem.place), 0, -1):
            if line := lines.get(problem.place[:end]):
                return Problem(problem.place, f"{problem.message} (line {line})")
        return problem

    return Invalid(map(located, error.problems))


def _lines(text: str, wanted: Collection[Place]) -> dict[Place, int]:
    lines: dict[Place, int] = {}
    events = _events(text)

    def visit(event: Any, place: Place) -> None:
        if place in wanted:
            lines.setdefault(place, event.start_mark.line + 1)
        if type(event) is MappingStartEvent:
            while type(key := next(events)) is not MappingEndEvent:
                visit(key, (*place, key.value))
                visit(next(events), (*place, key.value))
        elif type(event) is SequenceStartEvent:
            for index, member in enumerate(events):
                if type(member) is SequenceEndEvent:
                    return
                visit(member, (*place, index))

    # Not all JSON is YAML to libyaml. Problems past that point go without a line.
    with suppress(yaml.YAMLError):
        for event in events:
            visit(event, ())
    return lines
