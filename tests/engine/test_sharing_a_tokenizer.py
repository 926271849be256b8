"""Threads, forks, signals and asyncio on one tokenizer."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.published import hub_file

from tomak.decoders import DecodeStream

TEXTS = [f"Text {number}: 토막 and 🧭, " * (1 + number % 7) for number in range(300)]


@contextmanager
def meanwhile(work):
    """Repeats `work` on another thread, which takes turns with this one often."""
    done, interval = threading.Event(), sys.getswitchinterval()

    def repeat():
        while not done.wait(0.0005):
            work()

    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
            sys.setswitchinterval(interval)
        running.result()


def test_threads_encode_decode_and_stream_while_tokens_are_added(fresh):
    gpt2 = fresh("gpt2")
    expected = gpt2.encode_ids(TEXTS).tolist()

    def use(worker):
        for at in range(worker, 24, 8):
            assert [encoding.ids for encoding in gpt2.encode_batch(TEXTS)] == expected
            encoding, stream = gpt2.encode(TEXTS[at]), DecodeStream()
            assert (encoding.ids, encoding.offsets[-1][1]) == (expected[at], len(TEXTS[at]))
            assert gpt2.decode(encoding.ids) == "".join(stream.step(gpt2, id) or "" for id in encoding.ids) == TEXTS[at]

    def add():
        gpt2.add_tokens([token := f"<{(id := gpt2.get_vocab_size())}>"])
        assert gpt2.encode(token).ids == [id]

    with meanwhile(add), ThreadPoolExecutor(8) as pool:
        list(pool.map(use, range(8)))
    assert gpt2.get_vocab_size() > 50257


def test_threads_that_add_tokens_get_distinct_ids(fresh):
    bert = fresh("bert")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: bert.add_tokens([f"<{number}>"]), range(800)))
    assert sorted(bert.token_to_id(f"<{number}>") for number in range(800)) == list(range(30522, 31322))


def test_a_list_may_change_during_its_batch(shared):
    gpt2, texts = shared("gpt2"), [text * 9 for text in TEXTS]

    def replace():  # the old strings are freed, and so are the list's slots
        texts[:] = []
        texts.extend([text * 9 for text in TEXTS])

    whole = [text * 9 for text in TEXTS]
    with meanwhile(replace):
        for _ in range(10):
            encodings = gpt2.encode_batch(texts)
            assert gpt2.decode_batch([encoding.ids for encoding in encodings]) in ([], whole)
            assert not encodings or encodings[-1].offsets[-1][1] == len(whole[-1])


def test_an_encoding_outlives_changes_to_its_tokenizer(fresh):
    bert, words = fresh("bert"), ["Red", "fox"]
    encodings = [bert.encode("Red fox"), bert.encode(words, is_pretokenized=True)]
    bert.normalizer.lowercase, bert.post_processor, words[0] = False, None, "?"
    assert [encoding.tokens for encoding in encodings] == [["[CLS]", "red", "fox", "[SEP]"]] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_in_mid_batch_works(fresh, capfd):
    gpt2, texts = fresh("gpt2"), TEXTS * 10
    expected = gpt2.encode_ids(texts).tolist()
    with meanwhile(lambda: (gpt2.encode_ids(texts), gpt2.add_tokens(["<x>"]))):
        for _ in range(4):
            if not (child := os.fork()):
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(60)
                    gpt2.add_tokens(["<y>"])
                    os._exit([encoding.ids for encoding in gpt2.encode_batch(texts)] != expected)
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
    assert capfd.readouterr() == ("", "")


INTERRUPTED = """
import sys, tomak
tokenizer = tomak.load(sys.argv[1])
texts = ["some words here " * 500_000] * 100_000  # 800 GB, which no machine gets through in this test
tokenizer.count("warm")
try:
    print(flush=True)
    tokenizer.count(texts)
except KeyboardInterrupt:
    print(tokenizer.encode("a").ids)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_long_batch():
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED, hub_file("gpt2")], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0].strip() == b"[64]"
        finally:
            process.kill()


LEFT_RUNNING = """
import sys, threading, time, tomak

class Slow(tomak.normalizers.Normalizer):
    def normalize(self, normalized):
        time.sleep(0.001)

plain, custom = tomak.load(sys.argv[1]), tomak.load(sys.argv[1])
custom.normalizer = Slow()
text, ids = "some words here " * 1000, [64] * 100_000
calls = [
    lambda: plain.encode(text),
    lambda: plain.encode_batch([text] * 20),
    lambda: plain.decode(ids),
    lambda: custom.encode("a"),
    lambda: tomak.Tokenizer(tomak.models.BPE()).train_from_iterator([text]),
]
all_have_run = threading.Barrier(len(calls) + 1)

def repeat(call):
    call()
    all_have_run.wait()
    while True:
        call()

for call in calls:
    threading.Thread(target=repeat, args=[call], daemon=True).start()
all_have_run.wait(60)
time.sleep(0.1)
"""


def test_python_exits_while_daemon_threads_are_in_the_kernel():
    done = subprocess.run([sys.executable, "-c", LEFT_RUNNING, hub_file("gpt2")], capture_output=True, timeout=100)
    assert done.returncode == 0, done.stderr


def test_the_async_forms(shared):
    bert = shared("bert")

    async def calls():
        return await asyncio.gather(
            bert.async_encode("a", "b", add_special_tokens=False),
            bert.async_encode_batch([["a", "b"]], is_pretokenized=True),
            bert.async_encode_batch_fast([("a", "b")]),
            bert.async_decode_batch([[101, 1037]], skip_special_tokens=False),
        )

    pair, (words,), (fast,), texts = asyncio.run(calls())
    assert (pair.type_ids, words.word_ids, len(fast), texts) == ([0, 1], [None, 0, 1, None], 5, ["[CLS] a"])
    with pytest.raises(TypeError):
        asyncio.run(bert.async_encode(None))
