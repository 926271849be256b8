"""Programs written for `tokenizers` 0.23.3 run with `import tomak as tokenizers`."""

import importlib
import inspect
import json
import random

import pytest
import tokenizers
from support.published import hub_file
from support.random_pipelines import random_text

import tomak

MODULES = ["", ".normalizers", ".pre_tokenizers", ".models", ".processors", ".decoders"]
VOCAB = {token: id for id, token in enumerate(["[UNK]", "[CLS]", "[SEP]", "a", "b", "c", "##b"])}
# What only instances have here, or only the models that have files.
NOT_ON_THE_CLASS = {
    "AddedToken": {"content", "lstrip", "rstrip", "single_word", "special"},
    "Token": {"id", "offsets", "value"},
    "Model": {"save"},
}


def keywords(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    # The reference's signature says `tokens`, but it takes `token`; `cls_token` and `cls` both work here.
    renamed = {"tokens": "token"} if function.__name__ == "token_to_id" else {"cls_token": "cls"}
    named = [each for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD and each.name != "self"]
    return [renamed.get(each.name, each.name) for each in named]


@pytest.mark.parametrize("module", MODULES)
def test_every_name_and_keyword_exists(module):
    ours, missing = importlib.import_module("tomak" + module), []
    for name, theirs in vars(importlib.import_module("tokenizers" + module)).items():
        if name[0] == "_" or inspect.ismodule(theirs) or name in ("Enum", "List", "Tuple", "Union"):
            continue
        if (mine := getattr(ours, name, None)) is None:
            missing.append(name)
        elif (
            inspect.isclass(theirs)
            and theirs.__module__.startswith("tokenizers")
            and not hasattr(theirs, "__members__")
        ):
            members = [key for key in vars(theirs) if key[0] != "_" and key not in NOT_ON_THE_CLASS.get(name, ())]
            missing += [f"{name}.{key}" for key in members if not hasattr(mine, key)]
            for a, b in [(theirs, mine), *((getattr(theirs, key), getattr(mine, key, None)) for key in members)]:
                if callable(a) and b and keywords(b)[: len(keywords(a))] != keywords(a):
                    missing.append(f"{name}.{a.__name__}{keywords(a)}")
    assert missing == []


def small(library):
    tokenizer = library.Tokenizer(library.models.WordPiece(VOCAB, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = library.pre_tokenizers.Whitespace()
    tokenizer.post_processor = library.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return tokenizer


def plain(value):
    match type(value).__name__:
        case "Encoding":
            names = [
                "ids",
                "tokens",
                "offsets",
                "type_ids",
                "word_ids",
                "sequence_ids",
                "attention_mask",
                "overflowing",
            ]
            return [plain(getattr(value, name)) for name in names]
        case "list" | "tuple":
            return list(map(plain, value))
        case "Token":
            return value.as_tuple()
        case "NormalizedString":
            return value.original, value.normalized
    return value


def adding_tokens(library, tokenizer):
    token = library.AddedToken("y", lstrip=True)
    yield tokenizer.add_tokens(["x", "x", "a", ""]), tokenizer.add_tokens(["x"]), tokenizer.add_special_tokens([token])
    yield repr(sorted(tokenizer.get_added_tokens_decoder().items())), tokenizer.get_vocab(), tokenizer.get_vocab_size()
    tokenizer.add_tokens(["Q"])
    tokenizer.normalizer = library.normalizers.Lowercase()
    yield tokenizer.encode("Q  y X"), tokenizer.id_to_token(9), tokenizer.token_to_id("q"), tokenizer.decode([9, 8])


def shapes_of_input(library, tokenizer):
    yield tokenizer.encode("", ""), tokenizer.encode(["", "a ab"], ["b"], is_pretokenized=True)
    yield tokenizer.encode_batch([["a", "b"], ("a", "c"), "a"]), tokenizer.encode_batch([])
    yield tokenizer.encode_batch([["a", "b"], (["a"], ["c"]), []], is_pretokenized=True)


def changing_encodings(library, tokenizer):
    first, second = (tokenizer.encode(text, add_special_tokens=False) for text in ("a b c", "c ab"))
    yield tokenizer.post_process(first, second), library.Encoding.merge([first, second, first])
    first.truncate(2, 1, "left")
    second.truncate(1)
    second.pad(3, direction="left", pad_id=3, pad_token="x", pad_type_id=2)
    yield first, second, [window.ids for window in library.Encoding.merge([first, second, first]).overflowing]
    first.set_sequence_id(1)
    yield first.token_to_sequence(0), first.token_to_chars(9), first.word_to_tokens(9)


def editing_blocks(library, tokenizer):
    blocks = library.normalizers
    tokenizer.normalizer = blocks.Sequence([blocks.Sequence([blocks.NFC(), blocks.Strip()]), blocks.NFD()])
    tokenizer.normalizer[1].left, tokenizer.normalizer[0] = False, blocks.Lowercase()
    yield json.loads(tokenizer.__getstate__()), tokenizer.encode("A B")
    state = json.loads((processor := tokenizer.post_processor).__getstate__()) | {"sep": ["c", 5]}
    processor.__setstate__(json.dumps(state).encode())
    tokenizer.post_processor, tokenizer.model.unk_token = processor, "a"
    tokenizer.enable_padding(max_length=5)
    yield tokenizer.encode("z"), tokenizer.padding


def working_on_strings(library, tokenizer):
    text = library.NormalizedString(" Héllo ß ")
    for change in ("strip", "nfd", "uppercase"):
        getattr(text, change)()
    text.replace(library.Regex("L+"), "ab")
    text.append("!")
    yield text, text[1:3], text.slice((0, 2)), text.split(" ", "merged_with_next")
    pieces = library.PreTokenizedString("é ab")
    tokenizer.pre_tokenizer.pre_tokenize(pieces)
    yield pieces.get_splits("normalized", "byte")
    pieces.tokenize(tokenizer.model.tokenize)
    yield pieces.get_splits(), pieces.to_encoding(1, 4)


@pytest.mark.parametrize(
    "program", [adding_tokens, shapes_of_input, changing_encodings, editing_blocks, working_on_strings]
)
def test_a_program_gives_the_same(program):
    ours, theirs = (list(map(plain, program(library, small(library)))) for library in (tomak, tokenizers))
    assert ours == theirs


def test_unknown_keywords_warn_where_the_reference_ignores_them():
    tokenizer = small(tomak)
    for call in (
        lambda: tomak.AddedToken("a", colour=1),
        lambda: tomak.models.WordPiece(colour=1),
        lambda: tomak.decoders.ByteLevel(colour=1),
        lambda: tokenizer.enable_truncation(5, colour=1),
        lambda: tokenizer.enable_padding(colour=1),
        lambda: tokenizer.encode("a").pad(5, colour=1),
    ):
        with pytest.warns(UserWarning, match="no option 'colour'"):
            call()


def test_blocks_of_the_reference_are_adopted():
    tokenizer = tomak.Tokenizer(tokenizers.models.WordLevel(VOCAB, "[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.add_tokens([tokenizers.AddedToken("x", lstrip=True)])
    assert tokenizer.encode("A X").ids == [3, 7]


def test_thousands_of_encodings_merge():
    merged = tomak.Encoding.merge([small(tomak).encode("a", add_special_tokens=False)] * 3000)
    assert (merged.offsets[-1], merged.overflowing) == ((2999, 3000), [])


@pytest.mark.parametrize("kind", ["ByteLevel", "RobertaProcessing"])
@pytest.mark.parametrize("spares_first_space", [False, True])
def test_trimmed_offsets_equal_the_reference(fresh, kind, spares_first_space):
    ours, theirs, rng = fresh("roberta"), tokenizers.Tokenizer.from_file(hub_file("roberta")), random.Random(0)
    for library, tokenizer in ((tomak, ours), (tokenizers, theirs)):
        tokens = [("</s>", 2), ("<s>", 0)] if kind == "RobertaProcessing" else []
        block = getattr(library.processors, kind)
        tokenizer.post_processor = block(*tokens, trim_offsets=True, add_prefix_space=spares_first_space)
        tokenizer.add_tokens([library.AddedToken("<m>", lstrip=True, rstrip=True), "  "])
        tokenizer.enable_truncation(16, stride=2)
    for _ in range(40):
        texts = [random_text(rng).replace("<m>", "<m>.") for _ in range(rng.randint(1, 2))]
        assert [each.offsets for each in windows(ours, texts)] == [each.offsets for each in windows(theirs, texts)], (
            texts
        )


def windows(tokenizer, texts):
    encoding = tokenizer.encode(*texts)
    return [encoding, *encoding.overflowing]
