import pickle
import random
from functools import cache

import numpy as np
import pytest

import tomak

MODEL = "openai/whisper-tiny"
ZERO = 50364  # the id of <|0.00|>


def ours(**keywords):
    return tomak.AutoTokenizer.from_pretrained(MODEL, **keywords)


@cache
def both():
    import transformers

    return ours(), transformers.AutoTokenizer.from_pretrained(MODEL)


def test_the_prefix_is_that_of_transformers():
    got, expected = pickle.loads(pickle.dumps(both()))
    for change in ({}, {"language": "Korean"}, {"task": "translate"}, {"language": "haw", "predict_timestamps": True}):
        for each in (got, expected):
            each.set_prefix_tokens(**change)
        assert got("a", "b", return_token_type_ids=True) == expected("a", "b", return_token_type_ids=True)
        assert (got.prefix_tokens, got.language) == (expected.prefix_tokens, expected.language)
    assert got.get_decoder_prompt_ids("transcribe", "castilian") == expected.get_decoder_prompt_ids("transcribe", "es")
    assert got.get_prompt_ids(" Mr Quilter ").tolist() == expected.get_prompt_ids(" Mr Quilter ").tolist()
    assert got.timestamp_ids() == expected.timestamp_ids()


def test_a_bad_prefix_or_prompt_is_refused_and_changes_nothing():
    tokenizer = ours(language="ko")
    tokenizer.task = "transcribe"
    for bad in ({"language": "elvish"}, {"language": "cantonese"}, {"language": "de", "task": "sing"}):
        with pytest.raises(ValueError, match=[*bad.values()][-1]):
            tokenizer.set_prefix_tokens(**bad)
    assert (tokenizer.language, tokenizer.encode("")) == ("ko", [50258, 50264, 50359, 50363, 50257])
    with pytest.raises(ValueError, match=r"special token <\|en\|>"):
        tokenizer.get_prompt_ids("a <|en|>")


def recording(chance):
    """Ids as `generate` gives them: a prompt, then windows that end in one timestamp or in two."""
    ids = [50361, 2221, 50258, 50259, 50359][chance.choice([0, 2]) :]
    for _ in range(chance.randint(1, 3)):
        times = sorted(chance.sample(range(ZERO + 1, ZERO + 1500), chance.randint(1, 3)))
        ids.append(ZERO)
        for time in times:
            ids += [*chance.sample(range(1000, 9000), 2), time, time]
        del ids[len(ids) - chance.randint(0, 1) :]
    return [*ids, 50257]


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("option", ["decode_with_timestamps", "output_offsets", "normalize", "basic_normalize", None])
def test_decoding_is_that_of_transformers(option, skip):
    (got, expected), chance = both(), random.Random(7)
    options = {"skip_special_tokens": skip} | ({option: True} if option else {})
    rows = [recording(chance) for _ in range(25)]
    assert got.batch_decode(rows, **options) == [expected.decode(row, **options) for row in rows]


def test_a_saved_folder_keeps_its_class_and_loads_from_the_older_files(tmp_path):
    import transformers

    (tokenizer := ours(language="de", task="translate")).save_pretrained(tmp_path)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert (type(theirs).__name__, theirs.encode("Tür")) == ("WhisperTokenizer", tokenizer.encode("Tür"))
    (tmp_path / "tokenizer.json").unlink()
    again = tomak.AutoTokenizer.from_pretrained(tmp_path)
    assert (again.encode("Tür"), again.normalize("Colour")) == (tokenizer.encode("Tür"), "color")


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore")
def test_the_speech_recognition_pipeline(tmp_path):
    import transformers

    (tokenizer := ours()).save_pretrained(tmp_path)
    parts = {
        "model": transformers.WhisperForConditionalGeneration.from_pretrained(MODEL),
        "feature_extractor": transformers.AutoFeatureExtractor.from_pretrained(MODEL),
    }
    seconds = np.arange(32_000) / 16_000
    sound = (np.sin(2 * np.pi * 220 * seconds) * np.sin(2 * np.pi * 3 * seconds) / 3).astype(np.float32)

    def heard(tokenizer, timestamps):
        pipeline = transformers.pipeline("automatic-speech-recognition", tokenizer=tokenizer, **parts)
        settings = {"language": "en", "max_new_tokens": 6, "num_beams": 1}
        return pipeline(sound, return_timestamps=timestamps, generate_kwargs=settings)

    expected = heard(both()[1], True)
    assert expected["text"].strip() and expected["chunks"]
    saved = (library.AutoTokenizer.from_pretrained(tmp_path) for library in (tomak, transformers))
    for each in (tokenizer, *saved):
        assert heard(each, True) == expected
    assert heard(tokenizer, "word") == heard(both()[1], "word")
