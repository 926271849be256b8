"""Packed chats in real trainers: the loss on a row must be that on its chats apart."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.chat_corpora import chatml, chats
from support.trl_templates import VERSION

from tomak import corpus

pytestmark = pytest.mark.heavy


@pytest.fixture
def trl(monkeypatch):
    """In a folder of its own, so that its requirements change no installed package."""
    folder = Path(sys.prefix) / "share" / f"trl-{VERSION}-package"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target"]
            subprocess.run([*install, f"{draft}/site", f"trl=={VERSION}"], check=True)
            Path(draft, "site").rename(folder)
    monkeypatch.syspath_prepend(folder)
    import trl

    return trl


@pytest.fixture
def model():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    return LlamaForCausalLM(LlamaConfig(vocab_size=len(chatml()), initializer_range=0.5, use_cache=False, **sizes))


def loss_apart(model, records):
    import torch

    total = count = 0
    for record in records:
        row = chatml().apply_chat_template(record["messages"], return_assistant_tokens_mask=True, return_tensors="pt")
        labels = row.input_ids.masked_fill(row.assistant_masks == 0, -100)
        with torch.no_grad():
            total += model(row.input_ids, labels=labels).loss.item() * row.assistant_masks.sum().item()
        count += row.assistant_masks.sum().item()
    return total / count


def one_step(folder):
    return {
        "output_dir": folder,
        "max_steps": 1,
        "use_cpu": True,
        "report_to": "none",
        "save_strategy": "no",
        "bf16": False,
    }


def test_trainer(model, tmp_path):
    from transformers import Trainer, TrainingArguments

    rows, expected = (
        corpus.write(chatml(), chats(6), tmp_path / "out", chat=True, pack=512),
        loss_apart(model, chats(6)),
    )
    assert 1 < len(rows) < 6
    trainer = Trainer(model, TrainingArguments(**one_step(tmp_path)), train_dataset=rows.examples)
    assert trainer.train().training_loss == pytest.approx(expected, rel=1e-4)


def test_sft_trainer_with_a_dataset_in_and_out(model, trl, tmp_path):
    import datasets

    given = datasets.Dataset.from_list(chats(12)).filter(lambda record: len(record["messages"]) < 6)
    options = {"chat": True, "pack": 512, "output_format": "parquet", "validation": 0.3}
    folder = corpus.write(chatml(), given, tmp_path / "out", **options).folder
    splits = datasets.load_dataset("parquet", data_dir=str(folder), cache_dir=str(tmp_path / "cache"))
    assert len(splits["validation"]) == len(corpus.open(folder, split="validation")) > 0
    trained = chatml().batch_decode(list(splits["train"]["input_ids"]))
    kept = [
        each for each in given if chatml().apply_chat_template(each["messages"], tokenize=False) in "".join(trained)
    ]
    assert len(splits["train"]) < len(kept) < len(given)
    expected = loss_apart(model, kept)
    settings = trl.SFTConfig(**one_step(tmp_path), padding_free=True, max_length=None)
    trainer = trl.SFTTrainer(model, settings, train_dataset=splits["train"], processing_class=chatml())
    assert trainer.train().training_loss == pytest.approx(expected, rel=1e-4)


def test_the_guide_trains(model, trl, tmp_path, monkeypatch):
    """The other blocks of the page run with the rest of the manual, which does without PyTorch."""
    page = (Path(__file__).parents[2] / "docs/fine-tuning.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    rows = corpus.write(chatml(), chats(2), "table", chat=True, pack=512, output_format="parquet")
    blocks = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    assert len(blocks) == 2
    for block in blocks:
        before = model.lm_head.weight.clone()
        quick = block.replace('("tuned"', '("tuned", use_cpu=True, bf16=False, max_steps=1')
        exec(quick, {"model": model, "rows": rows, "tokenizer": chatml()})
        assert not before.equal(model.lm_head.weight)
