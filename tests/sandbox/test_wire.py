import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandbox import ChildFailed, wire

DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=8,
)


def framed(data):
    return len(data).to_bytes(4, "big") + data


def decode(stream, step=1 << 20, max_bytes=1 << 20):
    decoder, frames = wire.Decoder(max_bytes), []
    for start in range(0, len(stream), step):
        decoder.feed(stream[start : start + step])
        frames += iter(decoder.take, None)
    return frames


@given(st.lists(st.tuples(st.text(), DATA), max_size=3), st.integers(1, 40))
def test_frames_survive_any_chunking(frames, step):
    assert decode(b"".join(wire.encode(*frame) for frame in frames), step) == frames


@given(st.binary() | st.binary().map(framed) | DATA.map(lambda v: framed(json.dumps(v).encode())))
def test_any_bytes_give_frames_or_the_childs_failure(stream):
    with contextlib.suppress(ChildFailed):
        assert all(isinstance(tag, str) for tag, _ in decode(stream))


@given(DATA, st.data())
def test_a_cut_frame_is_never_delivered(body, data):
    whole = wire.encode("result", body)
    assert decode(whole[: data.draw(st.integers(0, len(whole) - 1))]) == []


@given(st.integers(101, 2**32 - 1))
def test_an_oversized_frame_is_refused_by_its_header_alone(size):
    with pytest.raises(ChildFailed) as failure:
        decode(size.to_bytes(4, "big"), max_bytes=100)
    assert failure.value.kind == "too large"


@given(st.text(st.characters(categories=["Cs", "Ll", "So"])))
def test_text_from_a_child_can_always_be_stored(text):
    for stream in (wire.encode("result", text), framed(json.dumps(["result", text]).encode())):
        [(_, received)] = decode(stream)
        assert received.encode().decode() == received


@pytest.mark.parametrize(
    "data", [b"", b"[1,2]", b'["a"]', b"[" * 99999, b'["a",%s]' % (b"9" * 9999)], ids=range(5)
)
def test_malformed_frames(data):
    with pytest.raises(ChildFailed) as failure:
        decode(framed(data))
    assert failure.value.kind == "bad frame"
