import copy
import random

import pytest
from support.published import hub_file

import tomak
from tomak.decoders import DecodeStream


@pytest.fixture(scope="module")
def gpt2():
    return tomak.load(hub_file("gpt2"))


@pytest.mark.parametrize("seed", range(100))
def test_the_text_ends_before_the_first_complete_stop_string(gpt2, seed):
    rng = random.Random(seed)
    text, *stops = ("".join(rng.choices("ab 🧭", k=size)) for size in (30, rng.randint(2, 5), rng.randint(3, 6)))
    ends = [(at + len(stop), at, stop) for stop in stops if (at := text.find(stop)) >= 0]
    _, end, stopped = min(ends, default=(0, len(text), None))
    ids = gpt2.encode(text).ids
    for steps in (ids, [ids]):
        stream, seen = DecodeStream(stop=stops), ""
        for step in steps:
            seen += stream.step(gpt2, step) or ""
            assert text[:end].startswith(seen)
        assert (seen + (stream.flush() or ""), stream.stopped) == (text[:end], stopped)


def test_only_what_may_begin_a_stop_string_waits(gpt2):
    stream = DecodeStream(gpt2.encode("User: hi\nUser").ids, stop="\nUser:")
    assert [stream.step(gpt2, id) for id in gpt2.encode(": ok\nUser").ids] == [":", " ok", None, None]
    twin = copy.copy(stream)
    assert stream.step(gpt2, gpt2.token_to_id("s")) == "\nUsers" and stream.stopped is None
    assert twin.step(gpt2, gpt2.token_to_id(":")) is None and twin.stopped == "\nUser:"
    assert twin.step(gpt2, 0) is None and twin.flush() is None


@pytest.mark.parametrize(("stop", "message"), [("", "empty"), (["a", ""], "empty"), ([1], "each of stop"), (5, "stop")])
def test_bad_stop_strings(stop, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DecodeStream(stop=stop)
