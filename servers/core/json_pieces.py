"""Reads large JSON a piece at a time.

A decoder written in C keeps the interpreter until it is done, which stops the event loop even from a thread.
So the text is cut at commas, and each slice is completed to JSON of its own, which is quick to decode:

    {"a":[1,2,3],"b":4}   becomes   {"a":[1,2,END],END:0}   and   {START:[0,3],"b":4}
"""

import re
import secrets
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from servers.core import large_values, limits

PIECE_BYTES = 64 * limits.KB
# Text with fewer is split into its members within some 10 ms, which is far less work than slicing it.
COMMAS_AT_ONCE = 100_000

# Random, so that no text can hold them.
_START, _END = secrets.token_hex(16), secrets.token_hex(16)
_OPENINGS = {ord("["): b"[", ord("{"): b'{"%s":' % _START.encode()}
_CLOSINGS = {ord("["): b',"%s"]' % _END.encode(), ord("{"): b',"%s":0}' % _END.encode()}
_NOT_MARKS = bytes(set(range(256)).difference(b'[]{}",'))
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_STRINGS = re.compile(rb'"[^"]*"')

_skip = msgspec.json.Decoder(msgspec.Raw).decode
_raw_members = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw]).decode


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"nested more than {limits.NESTING} deep")


class Counts(NamedTuple):
    # Lists and objects.
    containers: int
    commas: int


class Piece(NamedTuple):
    text: bytes
    # The brackets that are open where its slice starts, and where it ends.
    open_before: bytes
    open_after: bytes


def outside_strings(marks: bytes) -> bytes:
    """Of text from which all but some punctuation and the quotes around strings has been taken."""
    return _STRINGS.sub(b"", marks.replace(b'""', b""))


def _slices(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each with its brackets and commas outside strings. All but the first start with such a comma."""
    # Of the same length, and every quote in it starts or ends a string.
    plain = data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in data else data
    start = 0
    while start < len(data):
        end, looked_at, in_string = start + PIECE_BYTES, start, False
        while (end := plain.find(b",", end)) >= 0:
            in_string ^= plain.count(b'"', looked_at, end) % 2 == 1
            looked_at = end
            if not in_string or (end := plain.find(b'"', end)) < 0:
                break
        if end < 0:
            end = len(data)
        yield data[start:end], outside_strings(plain[start:end].translate(None, _NOT_MARKS))
        start = end


def count(data: bytes) -> Counts:
    """Without parsing, so it says something of text that is not JSON too."""
    containers = commas = 0
    for _, marks in _slices(data):
        containers += marks.count(b"[") + marks.count(b"{")
        commas += marks.count(b",")
    return Counts(containers, commas)


def _left_open(brackets: bytes) -> bytes:
    while len(fewer := brackets.replace(b"[]", b"").replace(b"{}", b"")) < len(brackets):
        brackets = fewer
    return brackets


def _opening(brackets: bytes) -> bytes:
    return b"".join(_OPENINGS[bracket] for bracket in brackets)


def _closing(brackets: bytes) -> bytes:
    return b"".join(_CLOSINGS[bracket] for bracket in reversed(brackets))


def _pieces(data: bytes, *, checks_depth: bool = False) -> Iterator[Piece]:
    """For valid JSON."""
    before = b""
    for text, marks in _slices(data):
        brackets = before + marks.translate(None, b",")
        after = _left_open(brackets)
        if checks_depth:
            check_levels(brackets.translate(_AS_SQUARE) + b"]" * len(after))
        if before:
            text = _opening(before) + b"0" + text
        yield Piece(text + _closing(after), before, after)
        before = after


def check_depth(data: bytes) -> None:
    """For valid JSON. Raises TooDeep."""
    for _ in _pieces(data, checks_depth=True):
        pass


def check_levels(square_brackets: bytes) -> None:
    """Each pass removes the innermost level. Raises TooDeep."""
    for _ in range(limits.NESTING):
        if not (square_brackets := square_brackets.replace(b"[]", b"")):
            return
    raise TooDeep


def decode(data: bytes, decode_piece: Callable[[bytes], Any], *, checks_depth: bool = False) -> Any:
    """What `decode_piece(data)` would return or raise."""
    _skip(data)
    large_values.make_room()
    whole = None
    # The lists and objects that go on in the next piece, from the outside in.
    unfinished: list[Any] = []
    for piece in _pieces(data, checks_depth=checks_depth):
        value = decode_piece(piece.text)
        if not piece.open_before:
            whole = value
        cut_short = _take_ends(value, len(piece.open_after))
        for level, container in enumerate(unfinished):
            if level < len(cut_short) and cut_short[level] is value:
                cut_short[level] = container
            value = _add_members(container, value)
        unfinished = cut_short
        large_values.hold(*unfinished)
    return whole


def _is_cut_short(value: Any) -> bool:
    if isinstance(value, list):
        return value[-1:] == [_END]
    return isinstance(value, dict) and _END in value


def _take_ends(value: Any, depth: int) -> list[Any]:
    """Returns the containers that had one, from the outside in."""
    containers = []
    for _ in range(depth):
        containers.append(value)
        if isinstance(value, list):
            value.pop()
            members = reversed(value)
        else:
            del value[_END]
            members = reversed(value.values())
        if len(containers) < depth:
            # The last member, unless it repeats an earlier key.
            value = next(filter(_is_cut_short, members))
    return containers


def _add_members(container: Any, more: Any) -> Any:
    """Returns the first of `more`, which is not new: it is the rest of the container's last member."""
    if isinstance(container, list):
        rest = more.pop(0)
        container.extend(more)
    else:
        rest = more.pop(_START)
        container.update(more)
    return rest


def members(data: bytes) -> Iterator[tuple[Any, bytes | msgspec.Raw]]:
    """A valid list's items or an object's values, as written. In an object, each comes after its key."""
    if data.count(b",") < COMMAS_AT_ONCE:
        return iter(_members_at_once(data))
    return _members_by_piece(data)


def _members_at_once(data: bytes) -> list[tuple[Any, msgspec.Raw]]:
    found = _raw_members(data)
    return list(found.items() if isinstance(found, dict) else enumerate(found))


def _members_by_piece(data: bytes) -> Iterator[tuple[Any, bytes | msgspec.Raw]]:
    key = None
    # Of a member that was cut.
    fragments: list[bytes] = []
    for piece in _pieces(data):
        pairs = _members_at_once(piece.text)
        if piece.open_after:
            pairs.pop()
        if piece.open_before:
            _, rest = pairs.pop(0)
            if fragments:
                fragments.append(bytes(rest)[len(_opening(piece.open_before[1:])) + 1 :])
        closing = _closing(piece.open_after[1:])
        if fragments and closing and fragments[-1].endswith(closing):
            fragments[-1] = fragments[-1].removesuffix(closing)
            continue
        if fragments:
            yield key, b"".join(fragments)
            fragments = []
        if closing:
            place = next(n for n in reversed(range(len(pairs))) if bytes(pairs[n][1]).endswith(closing))
            key, start = pairs.pop(place)
            fragments = [bytes(start).removesuffix(closing)]
        yield from pairs
