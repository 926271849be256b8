"""A model is built on a second thread if one can be had, and on the caller's if not."""

import _thread
import threading

import pytest

import tomak
from tomak._support.meanwhile import meanwhile


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("TOMAK_NUM_THREADS", "2")


def test_the_block_ends_after_a_task_that_has_begun():
    begun, ended = threading.Event(), threading.Event()

    def task():
        begun.set()
        ended.wait(0.05)
        ended.set()

    with meanwhile(task):
        assert begun.wait(20)
    assert ended.is_set()


def test_a_thread_that_comes_too_late_does_nothing(monkeypatch):
    late, results = [], []
    monkeypatch.setattr(_thread, "start_new_thread", lambda run, _: late.append(run))
    with meanwhile(lambda: results.append(1)):
        pass
    late[0]()
    assert not results


def test_a_tokenizer_compiles_when_no_thread_can_start(fresh, monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    gpt2 = fresh("gpt2")
    monkeypatch.setattr(_thread, "start_new_thread", refuse)
    assert gpt2.encode("a").ids == [64]


def test_an_error_in_building_the_model_reaches_the_caller_alone(monkeypatch, capfd):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(tomak._kernel, "unigram", fail)
    with pytest.raises(MemoryError):
        tomak.Tokenizer(tomak.models.Unigram()).encode("a")
    assert capfd.readouterr() == ("", "")
