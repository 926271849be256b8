"""Whole tokenizers from a name and some text."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from tomak import _checks
from tomak._files import PathLike
from tomak._recipes import _standard
from tomak._recipes._folders import OutputFolder
from tomak._recipes._recipe import Recipe, Request
from tomak._recipes._sentencepiece import sentencepiece
from tomak.errors import InvalidValueError
from tomak.tokenizer import Tokenizer
from tomak.trainers._counting import Texts

RECIPES: dict[str, Callable[..., Recipe]] = {
    "byte-bpe": _standard.byte_bpe,
    "bpe": _standard.bpe,
    "wordpiece": _standard.wordpiece,
    "unigram": _standard.unigram,
    "xlnet": _standard.xlnet,
    "word": _standard.word,
    "char": _standard.char,
    "ngram": _standard.ngram,
    **{f"sentencepiece-{kind}": partial(sentencepiece, kind) for kind in ("unigram", "bpe", "word", "char")},
}


def prepare(recipe: str, request: Request, **options: Any) -> Recipe:
    make = RECIPES[_checks.one_of(*RECIPES)(recipe, "recipe")]
    known = [name for name in inspect.signature(make).parameters if name != "request"]
    for name in options:
        if name not in known:
            raise InvalidValueError(f"The recipe {recipe} has no option {name}. It has {', '.join(known)}.")
    tokens = _checks.items(request.special_tokens, "special_tokens")
    if not all(_checks.text(token, "each special token") for token in tokens):
        raise InvalidValueError("A special token cannot be empty")
    size = _checks.whole(1)(request.vocab_size, "vocab_size")
    return make(request._replace(vocab_size=size, special_tokens=tokens), **options)


def train_recipe(
    recipe: str,
    texts: Texts,
    vocab_size: int = 30000,
    *,
    special_tokens: Iterable[str] = (),
    output: PathLike | None = None,
    overwrite: bool = False,
    memory_limit: int | str | None = None,
    show_progress: bool = True,
    **options: Any,
) -> Tokenizer:
    """Train a complete tokenizer on texts, or batches of texts, as `tomak train` does.

    The recipes are byte-bpe, bpe, wordpiece, unigram, xlnet, word, char, ngram, and sentencepiece-unigram, -bpe, -word
    and -char; docs/training.md lists the `options` of each. `special_tokens` get the ids after the recipe's own.
    With `output`, the tokenizer is also written to that folder, for AutoTokenizer. A tokenizer that is there already
    is replaced only with `overwrite`.

    >>> train_recipe("char", ["banana"]).encode("nab!").tokens
    ['n', 'a', 'b', '<unk>']
    """
    prepared = prepare(recipe, Request(vocab_size, special_tokens, memory_limit, show_progress), **options)
    folder = None if output is None else OutputFolder(output, _checks.flag(overwrite, "overwrite"))
    trained = prepared.learn(prepared.count(texts))
    if folder is not None:
        prepared.save(trained, folder)
    return trained
