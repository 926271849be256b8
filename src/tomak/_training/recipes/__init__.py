"""Whole tokenizers from a name and some text."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Number
from typing import Any, overload

from tomak._support import checks
from tomak._support.files import PathLike
from tomak._support.pickling import public
from tomak._training.recipes import standard
from tomak._training.recipes.byte_bpe import byte_bpe
from tomak._training.recipes.folders import OutputFolder, folders_for
from tomak._training.recipes.mixing import checked_weights, count_mixed
from tomak._training.recipes.recipe import Recipe, TrainingRequest
from tomak._training.recipes.sentencepiece import sentencepiece
from tomak.errors import InvalidValueError
from tomak.tokenizer import Tokenizer
from tomak.trainers.counting import Texts

RECIPES: dict[str, Callable[..., Recipe]] = {
    "byte-bpe": byte_bpe,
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


def prepare_sizes(recipe: str, sizes: Iterable[int], request: TrainingRequest, **options: Any) -> dict[int, Recipe]:
    """A recipe for each size. The smallest comes first, since a `memory_limit` leaves it the most words."""
    ordered = sorted({checks.whole(1)(size, "vocab_size") for size in sizes})
    if not ordered:
        raise InvalidValueError("vocab_size is empty. Give at least one size.")
    # Each recipe goes through the lists anew, which an iterator would not survive.
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    request = request._replace(special_tokens=checks.items(request.special_tokens, "special_tokens"))
    return {size: prepare(recipe, request._replace(vocab_size=size), **options) for size in ordered}


@overload
def train_recipe(
    recipe: str, texts: Texts | Mapping[str, Texts], vocab_size: int = ..., **options: Any
) -> Tokenizer: ...
@overload
def train_recipe(
    recipe: str, texts: Texts | Mapping[str, Texts], vocab_size: Sequence[int], **options: Any
) -> dict[int, Tokenizer]: ...
@public("tomak")
def train_recipe(
    recipe: str,
    texts: Texts | Mapping[str, Texts],
    vocab_size: int | Sequence[int] = 30000,
    *,
    special_tokens: Iterable[str] = (),
    weights: Mapping[str, float] | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    memory_limit: int | str | None = None,
    show_progress: bool = True,
    **options: Any,
) -> Tokenizer | dict[int, Tokenizer]:
    """Train a complete tokenizer on texts, or batches of texts, as `tomak train` does.

    The recipes are byte-bpe, bpe, wordpiece, unigram, xlnet, word, char, ngram, and sentencepiece-unigram, -bpe, -word
    and -char; docs/training.md lists the `options` of each. `special_tokens` get the ids after the recipe's own.
    With `output`, the tokenizer is also written to that folder, for AutoTokenizer. A tokenizer that is there already
    is replaced only with `overwrite`.

    With `weights`, `texts` is a dict of sources, and each source with a weight counts as that share of the text.
    A list of sizes gives a dict with a tokenizer for each, from one pass over the texts, and a folder for each
    within `output`.

    >>> train_recipe("char", ["banana"]).encode("nab!").tokens
    ['n', 'a', 'b', '<unk>']
    >>> sources = {"long": ["ab"] * 90, "short": ["xy"] * 10}
    >>> train_recipe("byte-bpe", sources, [258, 259], weights={"short": 0.6})[258].encode("abxy").tokens
    ['a', 'b', 'xy']
    """
    several = isinstance(vocab_size, Sequence) and not isinstance(vocab_size, str | bytes)
    sizes: Any = vocab_size if several else [vocab_size]
    recipes = prepare_sizes(recipe, sizes, TrainingRequest(0, special_tokens, memory_limit, show_progress), **options)
    first, folders = next(iter(recipes.values())), {}
    if output is not None:
        replace = checks.flag(overwrite, "overwrite")
        folders = (
            folders_for(recipes, output, replace) if several else dict.fromkeys(recipes, OutputFolder(output, replace))
        )
    if weights is None:
        if isinstance(texts, Mapping) and not all(isinstance(each, Number) for each in texts.values()):
            raise InvalidValueError("A dict of sources needs weights. Pass weights={} to weigh them by their sizes.")
        counts = first.count(texts)
    elif isinstance(texts, Mapping):
        sources = texts
        shares = checked_weights(weights, sources)
        counts = count_mixed(first, sources, shares, lambda name, limit: first.count(sources[name], limit))
    else:
        raise checks.wrong_type(texts, "With weights, texts", "a dict from a source's name to its texts")
    trained = {size: each.learn(counts) for size, each in recipes.items()}
    for size, folder in folders.items():
        recipes[size].save(trained[size], folder)
    return trained if several else trained.popitem()[1]
