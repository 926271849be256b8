"""Every tokenizer class and model type of transformers agrees, differs in a listed way, or is refused by name.

To write the tables of docs/families.md anew, run `PYTHONPATH=tests python tests/parity/test_every_family.py`.
"""

import shutil
from functools import cache
from pathlib import Path

import pytest
from support.family_folders import behaviour, saved_by_transformers, silence, write_json

import tomak
from tomak.pretrained import _catalog

PAGE = Path(__file__).parents[2] / "docs/families.md"
MARK = "<!-- The rest of this page is written by tests/parity/test_every_family.py. -->\n"
GENERIC = "TokenizersBackend"
# The only differences that are allowed, by class or model type. The page explains each.
DIFFERENCES = {
    "Albert": {"columns"},
    "XLNet": {"columns"},
    "distilbert": {"columns"},
}
# Names that end in "Tokenizer" and are no model's tokenizer: bases, and the word splitters of other classes.
NO_FAMILIES = {"Auto", "Basic", "Character", "Mecab", "PreTrained", "Wordpiece"}


def short(class_name):
    return class_name.removesuffix("Fast").removesuffix("Tokenizer")


@cache
def their_types():
    """Each class of transformers, with the model types that are mapped to it."""
    import transformers
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    classes = {short(name): [] for name in dir(transformers) if name.endswith("Tokenizer")}
    for model_type, name in TOKENIZER_MAPPING_NAMES.items():
        # It maps this type to nothing where a package for phonemes is missing.
        classes.setdefault(short(name or "FastSpeech2Conformer"), []).append(model_type)
    return {name: types for name, types in classes.items() if name not in NO_FAMILIES}


def differences(folder, **keywords):
    import transformers

    ours, theirs = (
        behaviour(library.AutoTokenizer.from_pretrained(folder, **keywords)) for library in (tomak, transformers)
    )
    return {aspect: (ours[aspect], theirs[aspect]) for aspect in theirs if ours[aspect] != theirs[aspect]}


def test_no_class_or_model_type_is_left_out():
    theirs = their_types()
    assert len(theirs) > 90
    assert theirs.keys() - {*_catalog.SUPPORTED, *_catalog.REFUSED} == {GENERIC}
    assert {each for types in theirs.values() for each in types} == _catalog.CLASS_OF_TYPE.keys()


@pytest.mark.parametrize("name", _catalog.REFUSED)
def test_a_class_that_tomak_lacks_is_refused_by_name(name, tmp_path):
    tomak.Tokenizer(tomak.models.WordLevel({"a": 0})).save(tmp_path / "tokenizer.json")
    for config in [{"tokenizer_class": f"{name}Tokenizer"}, *({"model_type": each} for each in their_types()[name])]:
        write_json(tmp_path / "config.json", config)
        with pytest.raises(ValueError, match=rf"needs {name}Tokenizer.*tomak\.accelerate"):
            tomak.AutoTokenizer.from_pretrained(tmp_path)
    assert tomak.PreTrainedTokenizerFast.from_pretrained(tmp_path).encode("a") == [0]


@pytest.mark.heavy
@pytest.mark.parametrize("name", [GENERIC, *(name for name in _catalog.SUPPORTED if name != "MT5")])  # 5 lacks it
def test_a_class_and_its_model_types_agree(name, tmp_path):
    from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

    def check(case, folder, **keywords):
        found = differences(folder, **keywords)
        assert found.keys() == DIFFERENCES.get(case, DIFFERENCES.get(name, set())), (case, found)

    folder = saved_by_transformers(name, tmp_path)
    check("as saved", folder)
    tomak.AutoTokenizer.from_pretrained(folder).save_pretrained(again := tmp_path / "again")
    assert not differences(again)
    assert behaviour(tomak.AutoTokenizer.from_pretrained(again)) == behaviour(
        tomak.AutoTokenizer.from_pretrained(folder)
    )

    silence(folder, tokenizer_class=name if name == GENERIC else f"{name}Tokenizer")
    check("its defaults", folder)
    # A model type may overrule the class that the files name.
    silence(mislabelled := shutil.copytree(folder, tmp_path / "mislabelled"), tokenizer_class="GemmaTokenizer")
    silence(folder)
    for model_type in their_types().get(name, ()):
        if model_type in CONFIG_MAPPING_NAMES:
            write_json(folder / "config.json", {"model_type": model_type})
            check(model_type, folder)
        else:  # no model of transformers has this type, so only a keyword chooses it
            check(model_type, folder, tokenizer_type=model_type)
        if name == GENERIC or model_type in _catalog.OVERRULING:
            write_json(mislabelled / "config.json", {"model_type": model_type})
            check(model_type, mislabelled)


def tables():
    def row(*cells):
        return f"| {' | '.join(cells)} |\n"

    def listed(names):
        return ", ".join(f"`{name}`" for name in names)

    generic = sorted(each for each, name in _catalog.CLASS_OF_TYPE.items() if name == _catalog.GENERIC)
    text = "\n## Classes that tomak has\n\n" + row(
        "Class", "Model types", "Loads without a tokenizer.json", "Differs in"
    )
    text += row(*["---"] * 4) + row("`PreTrainedTokenizerFast`", listed(generic), "from `tokenizer.model`", "")
    for name, types in _catalog.SUPPORTED.items():
        family = getattr(tomak, f"{name}Tokenizer")
        files = [file for key, file in family.vocab_files_names.items() if key not in family._optional_files]
        source = f"from {listed(files)}" if files else "no" if family.is_fast else "needs no file"
        differs = {aspect for case in (name, *types.split()) for aspect in DIFFERENCES.get(case, ())}
        text += row(f"`{name}Tokenizer`", listed(types.split()), source, ", ".join(sorted(differs)))
    text += "\n## Classes that tomak refuses\n\n" + row("Class", "Model types") + row("---", "---")
    return text + "".join(row(f"`{name}Tokenizer`", listed(types.split())) for name, types in _catalog.REFUSED.items())


def test_the_page_has_the_tables():
    assert PAGE.read_text(encoding="utf-8").partition(MARK)[2] == tables()


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + tables(), encoding="utf-8")
