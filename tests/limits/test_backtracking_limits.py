"""A regex that backtracks in the kernel stays within its limits, and Ctrl-C stops it."""

import os
import signal

import pytest
from support.capped import capped

import tomak
from tomak import Regex, models, pre_tokenizers
from tomak._text.regex import pattern
from tomak.errors import InvalidValueError, TimeLimitError

EXPONENTIAL = r"(a|aa)+\1$"
HOPELESS = "a" * 100 + "b"


def splitting(source):
    tokenizer = tomak.Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(source), "isolated")
    assert tokenizer.plan.native
    return tokenizer


def interrupt_soon():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)


@capped()
def test_the_time_limit_holds_on_every_thread_and_leaves_the_tokenizer_usable():
    os.environ["TOMAK_NUM_THREADS"] = "2"
    pattern.BACKTRACKING_SECONDS = 0.05
    tokenizer = splitting(EXPONENTIAL)
    for encode in (tokenizer.encode, lambda text: tokenizer.encode_ids([text] * 2000)):
        with pytest.raises(TimeLimitError, match="backtracked"):
            encode(HOPELESS)
    assert tokenizer.encode("baa").offsets == [(0, 1), (1, 3)]


@capped()
def test_ctrl_c_stops_a_search():
    os.environ["TOMAK_NUM_THREADS"] = "1"
    pattern.BACKTRACKING_SECONDS = 1000
    tokenizer = splitting(EXPONENTIAL)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        tokenizer.encode(HOPELESS)


@pytest.mark.parametrize("rows_before", [0, 3000, 6000])
@capped()
def test_ctrl_c_stops_the_other_threads_too(rows_before):
    os.environ["TOMAK_NUM_THREADS"] = "2"
    pattern.BACKTRACKING_SECONDS = 1000
    tokenizer = splitting(EXPONENTIAL)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        tokenizer.encode_ids(["b"] * rows_before + [HOPELESS] * (6001 - rows_before))


@capped()
def test_open_choices_are_limited():
    with pytest.raises(InvalidValueError, match="open choices"):
        splitting(r"(?:(?:a?){100000}b?)*c").encode("b" * 100)


@capped()
def test_a_long_match_needs_no_deep_stack():
    assert splitting(r"(a)(?:\1|b)*c").encode("ab" * 500_000 + "c").offsets == [(0, 1_000_001)]


@pytest.mark.parametrize(
    "source", ["(?>" * 14 + "a|b" + ")+c?" * 14, "(?>" + "a?b" * 3000 + ")", "(?=[ab]{40}a)."], ids=range(3)
)
@capped()
def test_look_aheads_too_large_for_an_automaton_are_backtracked(source):
    assert not pattern.compiled(Regex(source)).is_regular
    assert splitting(source).encode("xx").offsets == [(0, 2)]
