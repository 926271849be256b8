"""Whole tokenizers from a name and some text."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from tomak._support import checks
from tomak._support.files import PathLike
from tomak._support.pickling import public
from tomak._training.recipes import standard
from tomak._training.recipes.folders import OutputFolder
from tomak._training.recipes.recipe import Recipe, TrainingRequest
from tomak._training.recipes.sentencepiece import sentencepiece
from tomak.errors import InvalidValueError
from tomak.tokenizer import Tokenizer
from tomak.trainers.counting import Texts

RECIPES: dict[str, Callable[..., Recipe]] = {
    "byte-bpe": standard.byte_bpe,
    "bpe": standard.bpe,
    "wordpiece": standard.wordpiece,
    "unigram": standard.unigram,
    "xlnet": standard.xlnet,
    "word": standard.word,
    "char": standard.char,
    "ngram": standard.ngram,
    **{f"sentencepiece-{kind}": partial(sentencepiece, kind) for kind in ("unigram", "bpe", "word", "char")},
}


def prepare(recipe: str, request: TrainingRequest, **options: Any) -> Recipe:
    make = RECIPES[checks.one_of(*RECIPES)(recipe, "recipe")]
    known = [name for name in inspect.signature(make).parameters if name != "request"]
    for name in options:
        if name not in known:
            raise InvalidValueError(f"The recipe {recipe} has no option {name}. It has {', '.join(known)}.")
    tokens = checks.items(request.special_tokens, "special_tokens")
    if not all(checks.text(token, "each special token") for token in tokens):
        raise InvalidValueError("A special token cannot be empty")
    size = checks.whole(1)(request.vocab_size, "vocab_size")
    return make(request._replace(vocab_size=size, special_tokens=tokens), **options)


@public("tomak")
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
    prepared = prepare(recipe, TrainingRequest(vocab_size, special_tokens, memory_limit, show_progress), **options)
    folder = None if output is None else OutputFolder(output, checks.flag(overwrite, "overwrite"))
    trained = prepared.learn(prepared.count(texts))
    if folder is not None:
        prepared.save(trained, folder)
    return trained
