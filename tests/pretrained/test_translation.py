"""NLLB, mBART, M2M100 and Marian: sources and targets are encoded in different ways."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.both_libraries import columns
from support.family_folders import TARGETS, TEXTS, behaviour, saved_by_transformers

import tomak

LANGUAGES = {
    "Nllb": ("fra_Latn", "deu_Latn"),
    "MBart": ("fr_XX", "de_DE"),
    "MBart50": ("sl_SI", "de_DE"),
    "M2M100": ("fr", "zu"),
}


def both(folder, **keywords):
    import transformers

    return [library.AutoTokenizer.from_pretrained(folder, **keywords) for library in (tomak, transformers)]


@pytest.mark.parametrize(("name", "more"), [*((name, {}) for name in LANGUAGES), ("Nllb", {"legacy_behaviour": True})])
def test_languages_give_the_ids_of_transformers(name, more, tmp_path):
    source, target = LANGUAGES[name]
    ours, theirs = both(saved_by_transformers(name, tmp_path), src_lang=source, tgt_lang=target, **more)
    call = {"text_target": TARGETS, "padding": True, "truncation": True, "max_length": 9, "return_tensors": "np"}
    expected = columns(theirs(TEXTS, **call))
    ours.save_pretrained(tmp_path / "saved")
    for each in (ours, pickle.loads(pickle.dumps(ours)), *both(tmp_path / "saved")):
        assert columns(each(TEXTS, **call)) == expected
    assert (ours.prefix_tokens, ours.suffix_tokens) == (theirs.prefix_tokens, theirs.suffix_tokens)

    swapped_for_a_call = ours("a", text_target="b", src_lang=target, tgt_lang=source)
    assert columns(ours(TEXTS, **call)) == expected
    for each in (ours, theirs):
        each.src_lang, each.tgt_lang = target, source
    assert ours("a", text_target="b") == theirs("a", text_target="b") == swapped_for_a_call
    with ours.as_target_tokenizer():
        assert ours("b").input_ids == swapped_for_a_call.labels
    assert ours("a").input_ids == swapped_for_a_call.input_ids


@pytest.mark.parametrize("name", ["Nllb", "M2M100"])
def test_an_unknown_language_is_refused_and_changes_nothing(name, tmp_path):
    tokenizer = tomak.AutoTokenizer.from_pretrained(folder := saved_by_transformers(name, tmp_path))
    before = behaviour(tokenizer)
    for attempt in (
        lambda: setattr(tokenizer, "src_lang", "a"),
        lambda: setattr(tokenizer, "tgt_lang", "a"),
        lambda: tokenizer("dog", src_lang="a"),
        lambda: tomak.AutoTokenizer.from_pretrained(folder, tgt_lang="a"),
    ):
        with pytest.raises(ValueError, match=r"_lang.*'a'"):
            attempt()
    assert behaviour(tokenizer) == before


def test_a_new_language_is_an_added_token(tmp_path):
    tokenizer = tomak.AutoTokenizer.from_pretrained(saved_by_transformers("Nllb", tmp_path))
    tokenizer(text_target="a")
    tokenizer.add_tokens(["tyv_Cyrl", "zorp"], special_tokens=True)
    tokenizer.tgt_lang = "tyv_Cyrl"
    assert tokenizer(text_target="zorp").input_ids == [len(tokenizer) - 2, len(tokenizer) - 1, tokenizer.eos_token_id]


def test_naming_the_same_language_again_keeps_the_program(tmp_path):
    tokenizer = tomak.AutoTokenizer.from_pretrained(saved_by_transformers("Nllb", tmp_path), src_lang="deu_Latn")
    program = tokenizer.backend_tokenizer.program
    tokenizer.src_lang = "deu_Latn"
    assert tokenizer.backend_tokenizer.program is program


def test_threads_do_not_see_each_others_targets(tmp_path):
    tokenizer = tomak.AutoTokenizer.from_pretrained(saved_by_transformers("Nllb", tmp_path), tgt_lang="deu_Latn")
    expected = tokenizer(TEXTS * 30, text_target=TARGETS * 30)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: tokenizer(TEXTS * 30, text_target=TARGETS * 30) == expected, range(60)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("separate", [False, True])
def test_marian(separate, tmp_path):
    ours, theirs = both(saved_by_transformers("Marian", tmp_path, separate_vocabs=separate))
    texts = [">>deu<< The quick ☃ dog", " </s> 토막"]
    call = {"text_target": TARGETS[:2], "return_special_tokens_mask": True}
    expected = theirs(texts, **call)
    ours.save_pretrained(tmp_path / "saved")
    for each in (ours, pickle.loads(pickle.dumps(ours)), *both(tmp_path / "saved")):
        assert each(texts, **call) == expected
    assert ours.batch_decode(expected.labels, skip_special_tokens=True) == TARGETS[:2]
    generated = [ours.pad_token_id, *expected.labels[0]]
    assert ours.decode(generated) == theirs.decode(generated)
    assert ours.decode(ours.encode("The dog"), use_source_tokenizer=True) == "The dog</s>"


@pytest.mark.filterwarnings("ignore")
def test_what_marian_lacks_is_named(tmp_path):
    folder = saved_by_transformers("Marian", tmp_path)
    with pytest.raises(ValueError, match="sp_model_kwargs"):
        tomak.AutoTokenizer.from_pretrained(folder, sp_model_kwargs={"enable_sampling": True})
    (folder / "vocab.json").write_text('{"a": "b"}')
    with pytest.raises(ValueError, match=r"vocab\.json.*the id of 'a'"):
        tomak.AutoTokenizer.from_pretrained(folder)
    (folder / "target.spm").unlink()
    with pytest.raises(OSError, match=r"has no target\.spm"):
        tomak.AutoTokenizer.from_pretrained(folder)
