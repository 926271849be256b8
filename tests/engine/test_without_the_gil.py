"""Tiny calls from many threads at once. They hold the GIL if there is one, so `make test-free-threaded` is their trial.

Each test lasts TOMAK_STRESS_SECONDS.
"""

import copy
import os
import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.published import HUB, hub_file

import tomak
from tomak.decoders import DecodeStream

SECONDS = float(os.environ.get("TOMAK_STRESS_SECONDS", "0.1"))
THREADS = 8
TEXT = "Red foxes, 토막 and 🧭 in 1234567 tokenizations"

free_threaded = pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python")


def race(use, prepare=lambda: None):
    """Round after round, all threads call `use(thread, prepared)` at once."""
    start, end = threading.Barrier(THREADS), time.monotonic() + SECONDS

    def run(thread, prepared):
        start.wait(60)
        use(thread, prepared)

    with ThreadPoolExecutor(THREADS) as pool:
        while True:
            list(pool.map(run, range(THREADS), [prepare()] * THREADS))
            if time.monotonic() > end:
                return


@pytest.fixture
def wrapped(fresh):
    return tomak.PreTrainedTokenizerFast(tokenizer_object=fresh("gpt2"))


def test_short_texts_share_the_workers(shared):
    gpt2 = shared("gpt2")
    texts = [f"{TEXT} {thread} " * (thread + 1) for thread in range(THREADS)]
    expected = [(each.ids, each.offsets) for each in gpt2.encode_batch(texts)]

    def use(thread, _):
        for _ in range(2000):
            assert (encoding := gpt2.encode(texts[thread])).ids == expected[thread][0]
        assert encoding.offsets == expected[thread][1]

    race(use)


def test_the_first_look_ups_and_steps_of_a_tokenizer():
    vocab = {f"t{id}": id for id in range(3000)}

    def use(thread, tokenizer):
        stream = DecodeStream()
        stream.step(tokenizer, 0)
        for id in range(thread, 3000, 3):
            assert (tokenizer.id_to_token(id), tokenizer.token_to_id(f"t{id}")) == (f"t{id}", id)
            assert stream.step(tokenizer, id) == f" t{id}"

    race(use, lambda: tomak.Tokenizer(tomak.models.WordLevel(vocab)))


def test_more_sets_of_keywords_than_the_kernel_learns(wrapped):
    ids = wrapped.encode(TEXT)

    def use(thread, tokenizer):
        for length in (*range(1 + thread % 2, 24), 5):
            assert tokenizer(TEXT, truncation=True, max_length=length)["input_ids"] == ids[:length]
            assert tokenizer.encode(TEXT, truncation=True, max_length=length) == ids[:length]

    def forgetful():
        wrapped.padding_side = "right"
        return wrapped

    race(use, forgetful)


def test_an_added_token_is_replaced_while_it_is_looked_up(fresh):
    gpt2 = fresh("gpt2")
    gpt2.add_tokens(["<x>"])

    def use(thread, _):
        for turn in range(1000):
            if thread == 0:
                gpt2.add_tokens([tomak.AddedToken("<x>".lower(), lstrip=turn % 2 == 0)])
            assert (gpt2.token_to_id("<x>"), gpt2.id_to_token(50257)) == (50257, "<x>")

    race(use)


def test_a_change_is_seen_at_once_while_others_compile(fresh):
    bert = fresh("bert")
    lower, upper = bert.encode("fox").ids, [101, 100, 102]

    def use(thread, _):
        for turn in range(4):
            if thread == 0:
                bert.normalizer.lowercase = turn % 2 == 0
                assert bert.encode("FOX").ids == (upper if turn % 2 else lower)
            assert bert.encode("FOX").ids in (lower, upper)
            assert bert.decode(lower) == "fox"

    race(use)


def test_lists_change_while_they_are_read(wrapped):
    gpt2, ids, tokens = wrapped.backend_tokenizer, [], []
    fox = gpt2.token_to_id("fox")

    def use(thread, _):
        for turn in range(200):
            if thread < 2:  # the old items are freed, and so are the lists' slots
                ids.clear(), tokens.clear()
                ids.extend([int(str(fox)) for _ in range(turn * 4)])
                tokens.extend(["FOX".lower() for _ in range(turn * 4)])
            else:
                assert not gpt2.decode(ids).replace("fox", "")
                assert not gpt2.decode_batch([ids])[0].replace("fox", "")
                assert not wrapped.convert_tokens_to_string(tokens).replace("fox", "")
                assert set(wrapped.convert_ids_to_tokens(ids)) <= {"fox"}
                assert set(wrapped.convert_tokens_to_ids(tokens)) <= {fox}

    race(use)


def test_threads_read_the_same_new_encodings(shared):
    bert = shared("bert")
    reads = [
        lambda encoding: encoding.ids,
        lambda encoding: encoding.char_to_token(5),
        lambda encoding: encoding.word_to_chars(1),
        lambda encoding: (encoding.offsets, encoding.tokens),
        lambda encoding: (encoding.overflowing, encoding.sequence_ids, len(encoding)),
    ]
    expected = [read(bert.encode(TEXT)) for read in reads]

    def use(thread, encodings):
        for encoding in encodings:
            for at in (thread % len(reads), 1, 0):
                assert reads[at](encoding) == expected[at]

    race(use, lambda: [bert.encode(TEXT) for _ in range(100)] + bert.encode_batch([TEXT] * 100))


def test_a_stream_that_threads_share_does_no_harm(shared):
    """Its text is then in no order, and characters may break."""
    gpt2 = shared("gpt2")
    ids = gpt2.encode("토막🧭" * 300).ids

    def use(_, stream):
        assert all(isinstance(stream.step(gpt2, id), str | None) for id in ids)

    race(use, DecodeStream)


def test_a_tokenizer_is_copied_while_it_fills_its_caches():
    words = tomak.Tokenizer(tomak.models.WordLevel({"fox": 0}))

    def use(thread, tokenizer):
        if thread % 2:
            tokenizer = pickle.loads(pickle.dumps(tokenizer)) if thread == 1 else copy.copy(tokenizer)
        assert tokenizer.decode(tokenizer(["fox"])["input_ids"][0]) == "fox"

    race(use, lambda: tomak.PreTrainedTokenizerFast(tokenizer_object=words))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_among_tiny_calls_finds_nothing_locked(shared, wrapped):
    gpt2, ids = shared("gpt2"), wrapped.encode(TEXT)

    def is_right():
        return gpt2.encode(TEXT).ids == wrapped(TEXT)["input_ids"] == ids

    def use(thread, _):
        if thread:
            assert all(is_right() for _ in range(2000))
        elif child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        else:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(30)
                os._exit(not is_right())
            finally:
                os._exit(2)

    assert is_right()  # so that no child is forked in the middle of an import
    race(use)


def run_python(program, *arguments):
    """In a new process, where nothing is imported yet and nothing forces the GIL off."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    command = [sys.executable, "-W", "error:The global interpreter lock", "-c", program, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr


FIRST_USE = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import tomak

sources, start = sys.argv[1:] * 2, threading.Barrier(2 * len(sys.argv[1:]))

def use(source):
    start.wait(60)
    if source.endswith(".json"):
        tokenizer = tomak.load(source)
        assert tokenizer.decode(tokenizer.encode("red fox").ids) == "red fox"
    else:
        tokenizer = tomak.AutoTokenizer.from_pretrained(source)
        assert "fox" in tokenizer.apply_chat_template([{"role": "user", "content": "fox"}], tokenize=False)

with ThreadPoolExecutor(len(sources)) as pool:
    list(pool.map(use, sources))
"""


def test_threads_import_the_modules_at_once():
    run_python(FIRST_USE, *map(hub_file, ("gpt2", "bert", "t5")), HUB["smollm2"])


EVERYTHING = """
import importlib, pathlib, pkgutil, sys
import tomak, tomak.cli

name, model, folder = sys.argv[1:]
for module in pkgutil.walk_packages(tomak.__path__, "tomak."):
    if not module.name.endswith("__main__"):
        try:
            importlib.import_module(module.name)
        except ImportError:  # it needs an extra
            pass
chat = [{"role": "user", "content": "fox"}]
assert tomak.AutoTokenizer.from_pretrained(name).apply_chat_template(chat, tokenize=True)
assert tomak.load(model).encode("fox").ids
(texts := pathlib.Path(folder, "texts.jsonl")).write_text('{"text": "red fox"}')
sys.argv = ["tomak", "corpus", "-t", name, "-o", f"{folder}/shards", str(texts)]
try:
    tomak.cli.main()
except SystemExit as exit:
    assert not exit.code
assert any(pathlib.Path(folder, "shards").iterdir())
import fsspec, psutil, regex, xxhash
assert not sys._is_gil_enabled()
"""


@free_threaded
def test_nothing_turns_the_gil_on(tmp_path):
    run_python(EVERYTHING, HUB["smollm2"], hub_file("t5", "spiece.model"), str(tmp_path))


@free_threaded
def test_these_tests_ran_without_the_gil():
    assert not sys._is_gil_enabled()
