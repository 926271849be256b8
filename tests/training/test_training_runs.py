"""How a run behaves: its inputs, warnings, failures, progress and memory."""

import json
import os
import pickle
import random
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support.training_texts import KINDS, texts, trained, untrained

from tomak import Tokenizer, models, pre_tokenizers, trainers
from tomak.errors import InvalidTypeError, InvalidValueError, TomakError
from tomak.trainers import TrainingWarning
from tomak.trainers.counting import WordCounts, count_words

pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning")


class Halves(pre_tokenizers.PreTokenizer):
    def pre_tokenize(self, pretok):
        pretok.split(lambda _, piece: piece.split("a", "merged_with_previous"))


@pytest.mark.parametrize(
    "splitter",
    [
        pre_tokenizers.ByteLevel(),
        pre_tokenizers.Metaspace(prepend_scheme="first"),
        pre_tokenizers.Metaspace(split=False),
        pre_tokenizers.BertPreTokenizer(),
        Halves(),
    ],
    ids=repr,
)
def test_the_counted_words_are_those_of_the_pre_tokenizer(splitter):
    corpus = ["", "é😀  x\r\n", *texts("hangul", 30), " ".join(texts("latin"))]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = splitter
    expected = Counter(word for text in corpus for word, _ in splitter.pre_tokenize_str(text))
    assert dict(count_words(tokenizer.to_pipeline(), corpus).most_common()) == expected


def test_counts_can_be_pickled_and_added_up():
    pipeline, corpus = untrained("bpe")[0].to_pipeline(), texts("latin")
    total = WordCounts()
    for part in (corpus[:100], corpus[100:]):
        total.update(pickle.loads(pickle.dumps(count_words(pipeline, part))))
    assert total.most_common() == count_words(pipeline, corpus).most_common()


def test_texts_batches_and_files_give_the_same(tmp_path):
    lines = [text.strip() + ending for text in texts("latin") for ending in ("\n", "\r\n")]
    (path := tmp_path / "corpus.txt").write_bytes("\ufeff".join(["", "".join(lines)]).encode())
    from_file, trainer = untrained("bpe")
    from_file.train([path], trainer)
    in_batches = trained("bpe", (lines[at : at + 7] for at in range(0, len(lines), 7)))
    assert from_file.to_str() == in_batches.to_str() == trained("bpe", iter(lines)).to_str()


def test_whole_documents_teach_what_lines_cannot(tmp_path):
    (path := tmp_path / "corpus.txt").write_text("fog\n\n\n")
    for reading, expected in [({}, False), ({"per": "file"}, True)]:
        tokenizer, trainer = untrained("bytes")
        tokenizer.train([path], trainer, **reading)
        assert ("ĊĊ" in tokenizer.get_vocab()) == expected


def test_the_model_object_and_the_added_tokens_live_on():
    tokenizer, trainer = untrained("bpe", special_tokens=["<unk>", "<s>"])
    model = tokenizer.model
    tokenizer.add_tokens(["<old>"])
    tokenizer.train_from_iterator(texts("latin"), trainer)
    assert tokenizer.model is model and len(model.get_vocab()) == 500
    assert tokenizer.encode("<s><old>").ids == [1, 500]
    assert trainer.get_word_count() == len(count_words(tokenizer.to_pipeline(), texts("latin")))


@pytest.mark.parametrize("model", [models.BPE, models.WordPiece, models.Unigram, models.WordLevel])
def test_each_model_has_a_default_trainer(model):
    tokenizer = Tokenizer(model())
    tokenizer.train_from_iterator(["fog", "fog"])
    assert tokenizer.encode("fog").tokens == ["fog"]


@pytest.mark.parametrize("kind", KINDS)
def test_no_text_at_all(kind):
    with pytest.warns(TrainingWarning, match="offers no more"):
        assert trained(kind, []).token_to_id("<unk>") == 0


def test_warnings():
    with pytest.warns(TrainingWarning, match="tokens, not the 5 .* alphabet") as caught:
        trained("bpe", texts("latin"), 5)
    assert Path(caught[0].filename).name == "training_texts.py"
    with pytest.warns(TrainingWarning, match=r"lacks \d+ of the 256 bytes"):
        trained("bytes", texts("latin"), initial_alphabet=[])


def broken_stream():
    yield from texts("latin")
    raise OSError("the disk is gone")


@pytest.mark.parametrize(
    ("corpus", "error", "message"),
    [
        (broken_stream, OSError, "disk"),
        (lambda: "one text", InvalidTypeError, "iterator of texts"),
        (lambda: ["fog", None], InvalidTypeError, "Item 1"),
        (lambda: [{"text": "fog"}], InvalidTypeError, "Item 0"),
        (lambda: ["fog", "a\ud800"], InvalidTypeError, r"Text 1 has the lone surrogate"),
    ],
)
def test_a_failed_run_changes_nothing(corpus, error, message):
    tokenizer = trained("bpe", texts("hangul"))
    before = tokenizer.to_str()
    with pytest.raises(error, match=message):
        tokenizer.train_from_iterator(corpus(), trainers.BpeTrainer(special_tokens=["<s>"]))
    assert tokenizer.to_str() == before


def test_surrogates_can_be_replaced():
    tokenizer, trainer = untrained("word")
    tokenizer.surrogates = "replace"
    tokenizer.train_from_iterator(["\ud800"], trainer)
    assert "\ufffd" in tokenizer.get_vocab()


def test_a_trainer_must_suit_the_model():
    with pytest.raises(InvalidTypeError, match="needs a UnigramTrainer"):
        Tokenizer(models.Unigram()).train_from_iterator(["fog"], trainers.BpeTrainer())


@pytest.mark.parametrize(
    "option",
    [
        {"vocab_size": -1},
        {"special_tokens": "<s>"},
        {"shrinking_factor": 1},
        {"max_piece_length": 0},
        {"character_coverage": 0},
        {"memory_limit": 500},
        {"memory_limit": "plenty"},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(TomakError, match=next(iter(option))):
        trainers.UnigramTrainer(**option)


@pytest.mark.parametrize("kind", KINDS)
def test_trainers_can_be_pickled_and_changed(kind):
    trainer = untrained(kind)[1]
    assert repr(pickle.loads(pickle.dumps(trainer))) == repr(trainer)
    trainer.special_tokens = ["<s>"]
    assert trainer.special_tokens[0].special
    with pytest.raises(InvalidValueError):
        trainer.vocab_size = -1


def test_progress_as_json(capsys):
    trained("bpe", texts("latin"), progress_format="json")
    stages = [json.loads(line)["stage"] for line in capsys.readouterr().err.splitlines()]
    assert list(dict.fromkeys(stages)) == ["Counting words", "Preparing words", "Merging pairs"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_bars_show_only_on_a_terminal(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    trained("unigram", texts("latin"))
    shown = capsys.readouterr().err
    assert [phase in shown for phase in ("Counting words", "Finding pieces", "Pruning pieces")] == [is_terminal] * 3


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_a_signal_stops_a_run_that_would_never_end():
    tokenizer, trainer = untrained("unigram", n_sub_iterations=2**32 - 1)
    before = tokenizer.to_str()
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
            tokenizer.train_from_iterator(texts("latin"), trainer)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert tokenizer.to_str() == before


def test_dropping_rare_words_repeats_and_is_reported(monkeypatch):
    dice, outcomes = random.Random(0), set()
    corpus = [dice.randbytes(3000).hex(" ", 6) + " lantern" for _ in range(600)]
    for threads in (1, 2):
        monkeypatch.setenv("TOMAK_NUM_THREADS", str(threads))
        with pytest.warns(TrainingWarning, match=r"dropped [\d,]+ rare words.* count of 1\.") as caught:
            tokenizer = trained("bpe", corpus, memory_limit="32MB")
        outcomes.add((tokenizer.to_str(), str(caught[0].message)))
    assert len(outcomes) == 1 and "▁lantern" in tokenizer.get_vocab()


@pytest.mark.skipif(not os.path.exists("/proc/self/clear_refs"), reason="reads Linux's count of memory")
@pytest.mark.parametrize(("model", "script"), [("bpe", "latin"), ("wordpiece", "cjk"), ("unigram", "latin")])
def test_memory_stays_within_the_limit(model, script):
    benchmark = Path(__file__).parents[2] / "benchmarks" / "training_memory.py"
    options = f"--model {model} --script {script} --megabytes 30 --limit 40 --vocab-size 8000"
    run = subprocess.run([sys.executable, benchmark, *options.split()], capture_output=True, text=True)
    assert run.returncode == 0 and "dropped" in run.stdout, run.stdout + run.stderr
