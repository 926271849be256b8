import itertools
import json
import pickle
from pathlib import Path

import pytest

import tomak

LETTERS = {token: id for id, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"abcdefgh <>x"])}
NAMED = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep")}


class Spelling:
    """A user's tokenizer, to be mixed with either library's base."""

    vocab_files_names = {"vocab_file": "letters.json"}  # noqa: RUF012

    def __init__(self, vocab_file=None, **settings):
        self.letters = json.loads(Path(vocab_file).read_text()) if vocab_file else LETTERS
        super().__init__(**NAMED | {"special_tokens_pattern": "cls_sep"} | settings)

    @property
    def vocab_size(self):
        return len(self.letters)

    def get_vocab(self):
        return self.letters | self.added_tokens_encoder

    def _tokenize(self, text):
        return list(text)

    def _convert_token_to_id(self, token):
        return self.letters.get(token, 1)

    def _convert_id_to_token(self, index):
        return list(self.letters)[index]

    def convert_tokens_to_string(self, tokens):
        return "".join(tokens)

    def save_vocabulary(self, save_directory, filename_prefix=None):
        (path := Path(save_directory) / "letters.json").write_text(json.dumps(self.letters))
        return (str(path),)


class Letters(Spelling, tomak.PreTrainedTokenizer):
    pass


def test_a_subclass_behaves_as_in_transformers():
    import transformers

    pair = Letters(), type("Letters", (Spelling, transformers.PreTrainedTokenizer), {})()
    assert [tokenizer.add_tokens(["<x>", "ab"]) for tokenizer in pair] == [2, 2]
    inputs = [("abcdefgh z<x>[SEP]",), ("hgfedcba", "cdefg"), ("cde", "hgfedcba"), (["hgfedcba", "cdefghgf"],)]
    flags = {"return_token_type_ids": True, "return_special_tokens_mask": True}
    for texts, length, side, special in itertools.product(inputs, range(5, 9), ["left", "right"], [True, False]):
        options = {"max_length": length, "truncation": True, "padding": "max_length", "add_special_tokens": special}
        options |= {"return_overflowing_tokens": len(texts) == 1 and length < 8, "stride": 1, **flags}
        for tokenizer in pair:
            tokenizer.truncation_side = tokenizer.padding_side = side
        got, expected = (dict(tokenizer(*texts, **options)) for tokenizer in pair)
        assert got == expected, (texts, options)
    ids = pair[0].encode(inputs[0][0])
    assert pair[0].decode(ids, skip_special_tokens=True) == pair[1].decode(ids, skip_special_tokens=True)
    assert len(pair[0]) == len(pair[1])


def test_overflow_comes_for_every_row():
    result = Letters()(["abcdef", "a"], max_length=6, return_overflowing_tokens=True)
    assert (result.overflowing_tokens, result.num_truncated_tokens) == ([[8, 9], []], [2, 0])


def test_two_methods_are_enough():
    class Words(tomak.PreTrainedTokenizer):
        def _tokenize(self, text):
            return text.split()

        def get_vocab(self):
            return {"red": 0, "fox": 1}

    tokenizer = Words(unk_token="?", pad_token="_")
    assert tokenizer(["red owl", "fox"], padding=True, return_tensors="np").input_ids.tolist() == [[0, 2], [1, 3]]
    assert tokenizer.decode([0, 2]) == "red ?"
    with pytest.raises(ValueError, match="'owl' has no id"):
        Words()("owl")
    with pytest.raises(ValueError, match="fast tokenizer"):
        tokenizer("red", return_offsets_mapping=True)


def test_saving_and_pickling(tmp_path):
    tokenizer = Letters(model_max_length=7)
    tokenizer.add_tokens([tomak.AddedToken("<x>", lstrip=True)])
    tokenizer.save_pretrained(tmp_path)
    for again in (Letters.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert again("a <x>bcdefg", truncation=True).input_ids == [2, 4, 16, 5, 6, 7, 3]


def test_sanitized_chat():
    tokenizer = Letters(chat_template="{{ messages[0].content }}[SEP]")
    messages = [{"role": "user", "content": "a[SEP]"}]
    assert tokenizer.apply_chat_template(messages, sanitize_control_tokens=False).input_ids == [4, 3, 3]
    assert tokenizer.apply_chat_template(messages).input_ids == [4, 1, 1, 1, 1, 1, 3]
    assert tokenizer.apply_chat_template(messages, sanitize_control_tokens=True).input_ids == [4, 1, 1, 1, 1, 1, 3]


def test_a_placeholder_stays_a_token_beside_a_typed_control_token():
    tokenizer = Letters(chat_template="{{ messages[0].content }}[SEP]", additional_special_tokens=["<image>"])
    image = tokenizer.convert_tokens_to_ids("<image>")
    for content, ids in [("a<image>", [4, image, 3]), ("<image>[SEP]", [image, 1, 1, 1, 1, 1, 3])]:
        assert tokenizer.apply_chat_template([{"role": "user", "content": content}]).input_ids == ids
