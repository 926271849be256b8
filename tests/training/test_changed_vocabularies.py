"""Extending and pruning."""

import pytest
import tokenizers
from support.published import HUB, published
from support.training_texts import KINDS, ids, texts, trained

from tomak import (
    AutoTokenizer,
    ByteLevelBPETokenizer,
    Tokenizer,
    extend_vocabulary,
    models,
    normalizers,
    pre_tokenizers,
    prune_vocabulary,
)
from tomak.errors import InvalidTypeError, InvalidValueError
from tomak.trainers import TrainingWarning

LATIN, HANGUL, HELD_OUT = texts("latin"), texts("hangul"), texts("hangul", 60, seed=1)
ASCII = [*texts("latin", 60, seed=1), "".join(map(chr, range(128))), "def f(x):\n    return x  # it's  done\n"]


def tokenizer_named(name):
    return trained(name, LATIN, 400) if name in KINDS else published(name)


def assert_the_reference_agrees(tokenizer):
    reference = tokenizers.Tokenizer.from_str(tokenizer.to_str())
    assert reference.get_vocab() == tokenizer.get_vocab()
    assert ids(reference, [*HELD_OUT, *ASCII]) == ids(tokenizer, [*HELD_OUT, *ASCII])


def known_tokens(tokenizer, corpus):
    """How many tokens the texts need, if an unknown one stands for a single byte."""
    unknown = {tokenizer.token_to_id("<unk>"), tokenizer.token_to_id("[UNK]")}
    return sum(
        len(text[start:end].encode()) if id in unknown else 1
        for text, encoding in zip(corpus, tokenizer.encode_batch(corpus), strict=True)
        for id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
    )


@pytest.mark.parametrize("name", [*KINDS, "gpt2", "bert", "t5"])
def test_extension_keeps_old_ids_and_ascii_text(name):
    old = tokenizer_named(name)
    before = old.get_vocab()
    new, sources = extend_vocabulary(old, [HANGUL, LATIN], 500, non_ascii_only=True)
    assert old.get_vocab() == before and before.items() <= new.get_vocab().items()
    assert list(sources) == list(range(len(before), len(before) + 500)) and new.get_vocab_size() == len(before) + 500
    assert ids(new, ASCII) == ids(old, ASCII)
    assert known_tokens(new, HELD_OUT) < 0.55 * known_tokens(old, HELD_OUT)
    assert_the_reference_agrees(new)


@pytest.mark.parametrize("kind", ["bpe", "bytes", "wordpiece", "unigram"])
def test_sources_spell_each_new_token(kind):
    old = tokenizer_named(kind)
    new, sources = extend_vocabulary(old, LATIN, 100)
    for id, parts in sources.items():
        first, *rest = map(old.id_to_token, parts)
        assert rest and first + "".join(part.removeprefix("##") for part in rest) == new.id_to_token(id)
    assert new.count(ASCII).sum() < 0.97 * old.count(ASCII).sum()


def test_extending_bpe_is_the_same_as_training_on():
    extended, _ = extend_vocabulary(trained("bpe", LATIN, 200), LATIN, 100)
    assert extended.to_str() == trained("bpe", LATIN, 300).to_str()


@pytest.mark.parametrize("kind", ["bytes", "wordpiece", "unigram"])
def test_new_ids_follow_the_added_tokens_and_learn_nothing_from_them(kind):
    old = tokenizer_named(kind)
    old.add_special_tokens(["<|end|>"])
    new, sources = extend_vocabulary(old, [f"{text}<|end|>" for text in HANGUL], 200)
    assert (new.token_to_id("<|end|>"), min(sources)) == (400, 401)
    assert not any("end" in new.id_to_token(id) for id in sources)
    assert_the_reference_agrees(new)


def test_a_tokenizer_without_words_gets_whole_characters_and_no_phrases():
    old = trained("bpe", LATIN, 500, byte_fallback=True)
    old.pre_tokenizer, old.normalizer = None, normalizers.Replace(" ", "▁")
    with pytest.warns(TrainingWarning, match="stay within words.*across_words"):
        new, sources = extend_vocabulary(old, HANGUL, 400)
    assert extend_vocabulary(old, HANGUL, 400, across_words=False).sources == sources
    assert not any("▁" in new.id_to_token(id)[1:] for id in sources)
    char = new.id_to_token(min(sources))
    assert [old.id_to_token(id) for id in sources[min(sources)]] == [f"<0x{byte:02X}>" for byte in char.encode()]


def phrases(tokenizer, ids, space):
    return [token for token in map(tokenizer.id_to_token, ids) if space in token.strip(space)]


def test_a_split_that_was_removed_stays_removed():
    old = tokenizer_named("bytes")
    with pytest.raises(InvalidValueError, match="splits text at spaces"):
        extend_vocabulary(old, LATIN, 10, across_words=True)
    old.pre_tokenizer = pre_tokenizers.ByteLevel(use_regex=False)
    new, sources = extend_vocabulary(old, LATIN, 600)
    assert set(phrases(new, sources, "Ġ")) & {token for text in LATIN for token in new.encode(text).tokens}
    assert_the_reference_agrees(new)
    assert not phrases(*extend_vocabulary(old, LATIN, 600, across_words=False), "Ġ")


def test_a_vocabulary_with_phrases_gets_more_of_them():
    old = tokenizer_named("bpe")
    old.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    new, sources = extend_vocabulary(old, LATIN, 600, across_words=True)
    assert phrases(new, sources, "▁")
    assert phrases(*extend_vocabulary(new, LATIN, 100), "▁")


CHANGES = [lambda old: extend_vocabulary(old, HANGUL, 50), lambda old: prune_vocabulary(old, LATIN)]


@pytest.mark.parametrize("change", CHANGES, ids=["extend", "prune"])
def test_a_pretrained_tokenizer_keeps_its_class_and_settings(change, tmp_path):
    old = AutoTokenizer.from_pretrained(HUB["smollm2"], padding_side="left")
    old.pad_token = "Ġlantern"  # an ordinary token, which the texts do not use
    size, chat = len(old), [{"role": "user", "content": HANGUL[0]}]
    new, _ = change(old)
    assert type(new) is type(old) and len(old) == size != len(new)
    assert new.saved_settings() == old.saved_settings()
    assert new.convert_ids_to_tokens([new.eos_token_id, new.pad_token_id]) == ["<|im_end|>", "Ġlantern"]
    said = new.apply_chat_template(chat, return_dict=True)["input_ids"]
    assert new.decode(said) == old.apply_chat_template(chat, tokenize=False)
    new.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).apply_chat_template(chat, return_dict=True)["input_ids"] == said
    new.model_input_names.append("other")
    assert "other" not in old.model_input_names


@pytest.mark.parametrize("change", CHANGES, ids=["extend", "prune"])
def test_other_classes_come_back_too(change):
    class Own(Tokenizer):
        pass

    plain = tokenizer_named("bytes")
    own, ready_made = Own(plain.model), ByteLevelBPETokenizer(plain.get_vocab(), plain.model.merge_pairs())
    own.pre_tokenizer, own.note = plain.pre_tokenizer, "mine"
    for old in (own, ready_made):
        new, _ = change(old)
        assert type(new) is type(old) and new.get_vocab() != old.get_vocab()
    assert change(own).tokenizer.note == "mine"


def test_too_little_text_to_extend_gets_a_warning():
    with pytest.warns(TrainingWarning, match="only 0 of the 10"):
        assert extend_vocabulary(tokenizer_named("bytes"), LATIN, 10, non_ascii_only=True).sources == {}


@pytest.mark.parametrize("name", [*KINDS, "roberta", "bert", "t5"])
def test_pruning_keeps_the_tokens_of_its_texts(name):
    old = Tokenizer.from_str(tokenizer_named(name).to_str())
    old.add_special_tokens(["<filler>"])
    old.enable_padding(pad_id=old.token_to_id("<filler>"), pad_token="<filler>")
    corpus = [*ASCII[:8], HANGUL[0]]
    new, id_map = prune_vocabulary(old, corpus)
    assert list(id_map.values()) == list(range(new.get_vocab_size())) and len(id_map) < old.get_vocab_size()
    assert all(new.id_to_token(after) == old.id_to_token(before) for before, after in id_map.items())
    assert ids(new, corpus) == [[id_map[id] for id in row] for row in ids(old, corpus)]
    assert_the_reference_agrees(new)


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5"])
def test_pruning_to_a_size_loses_no_text(name):
    old = published(name)
    rare = old.id_to_token(20_000)
    new, _ = prune_vocabulary(old, LATIN, 400, keep=[rare])
    assert new.get_vocab_size() == 400 and new.token_to_id(rare) is not None
    assert new.decode_batch(ids(new, LATIN)) == old.decode_batch(ids(old, LATIN))


def test_pruning_follows_the_merges_that_are_really_used():
    vocab = {token: id for id, token in enumerate(["a", "b", "c", "ab", "bc", "abc"])}
    old = Tokenizer(models.BPE(vocab, [("b", "c"), ("a", "b"), ("ab", "c"), ("a", "bc")]))
    assert list(prune_vocabulary(old, ["abc"]).tokenizer.get_vocab()) == ["a", "b", "c", "bc", "abc"]


def test_mistakes_are_named():
    old = tokenizer_named("bytes")
    with pytest.raises(InvalidValueError, match="need 257"):
        prune_vocabulary(old, LATIN, 100)
    with pytest.raises(InvalidValueError, match="not in the vocabulary"):
        prune_vocabulary(old, LATIN, keep=["no such token"])
    with pytest.raises(InvalidValueError, match="no tokens"):
        prune_vocabulary(old, [])
    with pytest.raises(InvalidTypeError, match="new_tokens"):
        extend_vocabulary(old, LATIN, ["a", "list"])
    with pytest.raises(InvalidTypeError, match="Tokenizer"):
        extend_vocabulary("gpt2", LATIN, 10)
