"""`save_pretrained` replaces the files that it writes, and moves aside those that would contradict them."""

import json

import pytest

import tomak

pytestmark = pytest.mark.filterwarnings("error:Moved aside")


def bert(*words, **settings):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    return tomak.BertTokenizer(vocab={token: id for id, token in enumerate(tokens)}, **settings)


def names(folder):
    return {path.name for path in folder.iterdir()} - {"tokenizer.json", "tokenizer_config.json"}


@pytest.mark.parametrize("name", ["chat_template.jinja", "additional_chat_templates/rag.jinja"])
def test_a_hand_written_template_is_moved_aside(tmp_path, name):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    for text in ("first", "second"):
        path.write_text(text)
        with pytest.warns(UserWarning, match=rf"{path.name} to {path.name}\.bak"):
            bert("fog").save_pretrained(tmp_path)
    assert [(tmp_path / f"{name}{suffix}").read_text() for suffix in (".bak", ".bak1")] == ["first", "second"]
    assert tomak.AutoTokenizer.from_pretrained(tmp_path).chat_template is None


def test_its_own_files_are_replaced(tmp_path):
    for word in ("fog", "sea"):
        bert(word, chat_template=word).save_pretrained(tmp_path)
    loaded = tomak.AutoTokenizer.from_pretrained(tmp_path)
    assert (loaded.chat_template, loaded.tokenize("sea"), names(tmp_path)) == ("sea", ["sea"], {"chat_template.jinja"})


@pytest.mark.parametrize("words", [("sea", "fog"), ("fog", "sea", "red")])
def test_the_files_of_another_vocabulary_are_moved_aside(tmp_path, words):
    bert("fog", "sea").save_vocabulary(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    with pytest.warns(UserWarning, match=r"vocab\.txt"):
        bert(*words).save_pretrained(tmp_path)
    assert names(tmp_path) == {"vocab.txt.bak", "config.json"}


def test_files_stay_for_as_long_as_they_agree(tmp_path):
    (tokenizer := bert("fog")).save_vocabulary(tmp_path)
    tokenizer.add_tokens(["sea"])
    (tmp_path / "added_tokens.json").write_text('{"sea": 6}')
    (tmp_path / "special_tokens_map.json").write_text(json.dumps({"pad_token": {"content": "[PAD]", "lstrip": False}}))
    tokenizer.save_pretrained(tmp_path)
    tokenizer.pad_token = "[MASK]"
    with pytest.warns(UserWarning, match="special_tokens_map"):
        tokenizer.save_pretrained(tmp_path)
    assert names(tmp_path) == {"vocab.txt", "added_tokens.json", "special_tokens_map.json.bak"}


def test_a_prefix_leaves_the_folders_other_tokenizer_alone(tmp_path):
    bert("fog", chat_template="mine").save_pretrained(tmp_path)
    bert("sea").save_pretrained(tmp_path, filename_prefix="b")
    assert names(tmp_path) == {"chat_template.jinja", "b-tokenizer.json", "b-tokenizer_config.json"}
