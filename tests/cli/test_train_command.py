import json
import runpy
from pathlib import Path

import pytest
import tokenizers
from support.published import HUB, hub_file
from support.sample_corpus import sentences, write_lines

import tomak
from tomak._training.recipes import RECIPES
from tomak._training.recipes.folders import id_table
from tomak._training.recipes.held_out import HeldOut
from tomak.cli import main

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore::tomak.trainers.TrainingWarning", "ignore:Only tomak knows")
UNSEEN = ["The tokens, don't  end: 한국어 2025!", *sentences(count=10, seed=1)]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "english.txt", sentences())
    write_lines(tmp_path / "korean.txt", sentences("korean", 100))

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_writes_a_folder_and_reports_on_held_out_text(recipe, run):
    assert recipe in "".join(run("train --help").split())
    report = json.loads(run(f"train --recipe {recipe} --vocab-size 300 -o out --json --hold-out english.txt"))
    tokenizer, held = tomak.AutoTokenizer.from_pretrained("out"), sentences()[19::20]
    assert report["vocab_size"] == len(tokenizer) <= 300
    ending = "\n" * (report["held_out"]["bytes"] > len("".join(held).encode()))
    rows = tokenizer([line + ending for line in held], add_special_tokens=False)["input_ids"]
    ids = [id for row in rows for id in row]
    assert report["held_out"]["bytes_per_token"] == len((ending.join(held) + ending).encode()) / len(ids)
    assert report["held_out"]["unknown_rate"] == ids.count(tokenizer.unk_token_id) / len(ids)
    if recipe not in ("ngram", "sentencepiece-word"):  # which reads a run of unknown words as one
        reference = tokenizers.Tokenizer.from_file("out/tokenizer.json")
        assert tokenizer(UNSEEN)["input_ids"] == [each.ids for each in reference.encode_batch(UNSEEN)]


@pytest.mark.parametrize("recipe", ["byte-bpe", "bpe", "unigram"])
@pytest.mark.parametrize("morphemes", [False, True])
def test_recipes_for_generation_decode_back(recipe, morphemes):
    options = {"morphemes": morphemes, "split_digits": True} | ({} if "byte" in recipe else {"byte_fallback": True})
    tokenizer = tomak.train_recipe(recipe, [*sentences("korean", 40), "a    b 2024"] * 2, 400, **options)
    assert tokenizer.plan.native != morphemes
    assert len(tokenizer.encode("학교에서").ids) == 1 + morphemes
    assert len(tokenizer.encode("2024").ids) >= 4
    for text in ["나는 학교에 간다", "if x:\n    return  😀\t\n"]:
        assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_held_out_text_is_not_trained_on(run):
    write_lines(Path("rare.txt"), ["a b"] * 19 + ["a z"])
    assert "unknown rate 50.000%" in run("train --recipe word -o a rare.txt --hold-out")
    assert "unknown rate 0.000%" in run("train --recipe word -o b rare.txt --held-out rare.txt")


def test_by_default_all_of_the_text_is_learned(run):
    write_lines(Path("words.txt"), words := [f"word{number}" for number in range(1, 101)])
    assert "No text was held out" in run("train --recipe word -o trained words.txt")
    run("train --recipe word -o small korean.txt")
    run("extend -t small --new-tokens 100 --min-frequency 1 -o extended words.txt")
    for folder in ("trained", "extended"):
        assert set(words) <= tomak.load(folder).get_vocab().keys()


def test_held_out_text_stays_small_and_comes_from_everywhere():
    kept = HeldOut()
    assert sum(1 for _ in kept.rest_of(f"{at:10000}" for at in range(20_000))) + len(kept.documents) == 20_000
    assert len(kept.documents) < 300 and int(kept.documents[-1]) > 19_000


def test_options_reach_the_recipe(run):
    run("train --recipe ngram --n 3 --unit char --lowercase --vocab-size 200 -o out english.txt")
    assert tomak.load("out").encode("TOKEN").tokens == ["tok", "oke", "ken"]
    run("train --recipe wordpiece --special-token [NEW] --overwrite -o out english.txt")
    pair = tomak.AutoTokenizer.from_pretrained("out")("[NEW]", "the")
    assert (pair["input_ids"][:3], pair["token_type_ids"]) == ([2, 5, 3], [0, 0, 0, 1, 1])


def test_modern_options_and_weights_reach_the_recipe(run):
    flags = "--pattern o200k --digits 1 --max-token-length 9 --reserved 3 --bos-token <s> --eos-token </s>"
    run(f"train {flags} --superword-after 330 --vocab-size 400 --weight ./korean.txt=0.8 -o out english.txt korean.txt")
    sources = {name: Path(name).read_text("utf-8").splitlines(keepends=True) for name in ("english.txt", "korean.txt")}
    options = {"pattern": "o200k", "digits": 1, "max_token_length": 9, "reserved": 3, "superword_after": 330}
    options |= {"bos_token": "<s>", "eos_token": "</s>"}
    same, unweighted = (
        tomak.train_recipe("byte-bpe", sources, 400, weights=weights, **options)
        for weights in ({"korean.txt": 0.8}, {})
    )
    assert tomak.load("out").get_vocab() == same.get_vocab() != unweighted.get_vocab()


def test_several_sizes_get_folders_a_table_and_a_chart(run):
    line = "train --vocab-size 350,280 --vocab-size 300 english.txt korean.txt"
    report = json.loads(run(f"{line} -o out --hold-out --json --chart out/sizes.svg"))
    assert (report["vocab_sizes"], report["is_held_out"]) == ([280, 300, 350], True)
    assert len(report["rows"]) == 6 and "<svg" in Path("out/sizes.svg").read_text("utf-8")
    held = [line + "\n" for line in sentences()[19::20]]
    for row in report["rows"][:3]:
        tokens = sum(map(len, tomak.load(f"out/{row['tokenizer']}").encode_batch(held)))
        assert (row["corpus"], row["bytes_per_token"]) == ("english.txt", len("".join(held).encode()) / tokens)
    run("train --vocab-size 300 english.txt korean.txt -o alone --hold-out")
    assert Path("alone/tokenizer.json").read_bytes() == Path("out/300/tokenizer.json").read_bytes()

    table = run(f"{line} -o seen")
    assert "sample of the training text" in table and "bytes/token" in table and "korean.txt\n  280" in table
    assert "--overwrite" in run(f"{line} -o seen", status=1)
    assert "--overwrite" in run(f"{line} -o new --chart out/sizes.svg", status=1)
    assert "such as 32000" in run("train --vocab-size 32,000 english.txt -o new", status=2)
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("--recipe gpt -o out english.txt", "recipe must be one of byte-bpe"),
        ("--recipe word --byte-fallback -o out english.txt", "has no option byte_fallback"),
        ("--vocab-size 0 -o out english.txt", "vocab_size"),
        ("--weight korean.txt=0.5 -o out english.txt", "not among the inputs"),
        ("--weight english.txt -o out english.txt", "INPUT=SHARE"),
        ("--chart sizes.gif -o out english.txt", ".png, .svg or .pdf"),
        ("--recipe bpe --pattern qwen -o out english.txt", "has no option pattern"),
        ("-o out missing.txt", "missing.txt"),
        ("-o out english.txt --held-out missing.txt", "missing.txt"),
        ("-o out english.txt --hold-out --held-out korean.txt", "--held-out INPUT alone"),
        ("-o english.txt/out english.txt", "not a folder"),
        ("-o out.json english.txt", "is a folder"),
    ],
)
def test_mistakes_are_named_and_write_nothing(line, named, run):
    assert named in run(f"train {line}", status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["english.txt", "korean.txt"]


def test_extend_keeps_old_ids_and_settings(run, shared):
    options = "--new-tokens 60 --non-ascii-only --hold-out"
    assert "(-" in run(f"extend -t {HUB['gpt2']} {options} -o out korean.txt english.txt")
    old, new = shared("gpt2"), tomak.AutoTokenizer.from_pretrained("out")
    assert (len(new), new.eos_token_id, new.model_max_length) == (50257 + 60, 50256, 1024)
    assert new.encode("the tokenizer") == old.encode("the tokenizer").ids
    for id, sources in json.loads(Path("out/sources.json").read_text())["sources"].items():
        assert old.decode_bytes(sources) == new.backend_tokenizer.token_bytes(int(id))


@pytest.mark.parametrize("source", [lambda: HUB["bert"], lambda: hub_file("bert")], ids=["name", "file"])
def test_prune_writes_the_id_map(source, run, shared):
    run("prune --keep zebra -o out english.txt -t", source())
    id_map, new = json.loads(Path("out/id_map.json").read_text())["id_map"], tomak.AutoTokenizer.from_pretrained("out")
    assert len(new) == len(id_map) < 3000
    text = f"{sentences()[0]} zebra"
    assert new.encode(text) == [id_map[str(id)] for id in shared("bert").encode(text).ids]


@pytest.mark.parametrize("command", ["prune", "extend --new-tokens 5"])
def test_a_class_with_behaviour_of_its_own_is_kept(command, run):
    tomak.CodeGenTokenizer(tokenizer_file=hub_file("gpt2"), pad_token="zebra").save_pretrained("in")
    run(f"{command} -t in -o out korean.txt")
    new = tomak.AutoTokenizer.from_pretrained("out")
    assert type(new) is tomak.CodeGenTokenizer and new.decode(new.pad_token_id) == "zebra"


def test_the_id_tables_keep_their_form():
    for name, table in {"sources": {50257: [167, 105]}, "id_map": {0: 0, 100: 1}}.items():
        assert id_table(name, table) == {f"{name}.json": (ROOT / f"tests/samples/{name}-1.json").read_bytes()}


def test_the_demo_trains_a_tokenizer_when_the_hub_is_out_of_reach(monkeypatch, capsys):
    def unreachable(*_, **__):
        raise tomak.errors.HubError("the Hub cannot be reached")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", unreachable)
    monkeypatch.setattr(tomak, "load", unreachable)
    runpy.run_path(str(ROOT / "tools/demo.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "on the spot" in printed and "def| " in printed and "MB/s" in printed
