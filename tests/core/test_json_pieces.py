"""Large JSON is read in pieces, and comes out as if it had been read at once."""

import gc
import json
import sys
import weakref

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from servers.core import json_pieces, jsontext, large_values, limits
from tests.support.instance import wait_for

STRINGS = st.text('a,"\\[]{}:é\n', max_size=5).map(json.dumps)
SCALARS = STRINGS | st.sampled_from(["0", "-1.5e3", "null", "true", "12345678901234567890123"])
COMMAS = st.sampled_from([",", " ,\n "])


def containers(inner):
    # Few keys, so that some repeat.
    member = st.builds("{}: {}".format, st.sampled_from(['"a"', '"b"', '""']) | STRINGS, inner)
    lists = st.builds(str.join, COMMAS, st.lists(inner, max_size=5)).map("[{}]".format)
    return lists | st.builds(str.join, COMMAS, st.lists(member, max_size=5)).map("{{{}}}".format)


TEXTS = containers(st.recursive(SCALARS, containers, max_leaves=15)).map(str.encode)
SIZES = st.integers(1, 30)


def in_pieces_of(size, work, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_pieces, "PIECE_BYTES", size)
        patch.setattr(json_pieces, "COMMAS_AT_ONCE", 0)
        patch.setattr(jsontext, "AT_ONCE_BYTES", 0)
        return work(*arguments)


def ending_of(work, *arguments):
    try:
        return jsontext.encode(work(*arguments))
    except ValueError:
        return "refused"


@given(TEXTS, SIZES)
def test_wherever_it_is_cut_the_value_and_its_order_are_the_same(data, size):
    assert jsontext.encode(in_pieces_of(size, jsontext.parse, data)) == jsontext.encode(jsontext.decode(data))


@given(
    TEXTS,
    SIZES,
    st.integers(0, 200),
    st.integers(0, 1),
    st.sampled_from([b"", *b', " ] } [ \\ \xff'.split()]),
)
def test_damaged_text_is_refused_just_when_it_would_be_whole(data, size, place, length, damage):
    place %= len(data)
    data = data[:place] + damage + data[place + length :]
    assert ending_of(in_pieces_of, size, jsontext.parse, data) == ending_of(jsontext.parse, data)


@given(TEXTS, SIZES)
def test_members_come_as_they_were_written(data, size):
    found = [(key, bytes(raw)) for key, raw in in_pieces_of(size, list, json_pieces.members(data))]
    if data.startswith(b"["):
        assert [raw for _, raw in found] == list(
            map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw]))
        )
    else:
        assert dict(found) == {key: bytes(raw) for key, raw in jsontext.members_of(data).items()}


def test_what_is_inside_strings_is_not_counted():
    data = jsontext.encode([{"a,[": '\\",{'}, []] * 10)
    assert in_pieces_of(3, json_pieces.count, data) == (21, 19)


@pytest.mark.parametrize("read", [jsontext.parse, jsontext.relay])
def test_depth_is_bounded_across_pieces(read):
    def nested(depth):
        return b'[0,{"a":' * (depth // 2) + b"0" + b"},0]" * (depth // 2)

    in_pieces_of(20, read, nested(limits.NESTING))
    with pytest.raises(jsontext.TooDeep):
        in_pieces_of(20, read, b"[%s]" % nested(limits.NESTING))


def test_half_a_surrogate_pair_is_replaced_in_a_large_text_too():
    assert jsontext.parse(b"[" + b"0," * limits.MB + rb'"\ud83d"]')[-1] == "\ufffd"


@pytest.mark.parametrize("member", [b"[[[]]]", b"0", b'"[,"'])
def test_no_piece_is_large(member):
    sizes = []

    def decode(piece):
        sizes.append(len(piece))
        return jsontext.decode(piece)

    value = jsontext.parse(b'{"a":[[%s]]}' % b",".join([member] * 200_000), decode)
    assert len(value["a"][0]) == 200_000
    assert max(sizes) < json_pieces.PIECE_BYTES + limits.KB


class Marker:
    pass


def test_a_value_is_taken_apart_only_when_nothing_refers_to_it_and_collections_then_resume():
    gc.collect()
    wait_for(lambda: gc.get_threshold()[2] < 1000, "other tests' values")
    usual = gc.get_threshold()
    whole = jsontext.parse(jsontext.encode({"rows": [[1]] * 100_000}))
    rows, whole["marker"] = whole["rows"], Marker()
    marker = weakref.ref(whole["marker"])
    large_values.make_room()
    assert marker() and gc.get_threshold() != usual

    del whole
    wait_for(lambda: marker() is None, "the outer object to go")
    assert rows == [[1]] * 100_000
    del rows
    wait_for(lambda: gc.get_threshold() == usual, "full collections")


def test_a_value_that_only_a_cycle_keeps_goes_before_memory_runs_short(monkeypatch):
    cycle = [jsontext.parse(jsontext.encode([[1]] * 100_000))]
    cycle.append(cycle)
    cycle[0].append(Marker())
    marker = weakref.ref(cycle[0][-1])
    del cycle
    monkeypatch.setattr(large_values, "MOST_BLOCKS", sys.getallocatedblocks() // 2)
    large_values.make_room()
    assert marker() is None
