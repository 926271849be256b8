"""Real models and training loops, driven by tomak's classes and by the bridge."""

import copy
import math
from functools import cache, partial

import pytest
from support.both_libraries import ours, theirs

import tomak

pytestmark = pytest.mark.heavy
SENTENCES = ["Anna moved from Berlin, Germany to Reykjavik.", "A short one.", "Tokenizers cut text.", "Hi"] * 2


def three_ways(name):
    """The reference, tomak's own class, and the reference on tomak's engine."""
    import transformers

    reference = transformers.AutoTokenizer.from_pretrained(name)
    return reference, tomak.AutoTokenizer.from_pretrained(name), tomak.accelerate(copy.deepcopy(reference))


@cache
def tiny_bert_config():
    import transformers

    return transformers.BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=16)


@pytest.mark.parametrize(
    ("task", "name", "text", "options", "found"),
    [
        ("ner", "dslim/bert-base-NER", SENTENCES[0], {"aggregation_strategy": "first"}, "'Berlin'"),
        ("fill-mask", "distilbert/distilbert-base-uncased", "Paris is the [MASK] of France.", {}, "'capital'"),
    ],
)
def test_pipelines(task, name, text, options, found):
    import transformers

    reference, *others = three_ways(name)
    first = transformers.pipeline(task, name, tokenizer=reference, **options)
    expected = first([text, text], batch_size=2)
    assert found in str(expected)
    for tokenizer in others:
        assert (
            transformers.pipeline(task, first.model, tokenizer=tokenizer, **options)([text, text], batch_size=2)
            == expected
        )


def test_text_generation_with_a_streamer_and_stop_strings(capsys):
    import transformers

    name, results = "HuggingFaceTB/SmolLM2-135M-Instruct", []
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    for tokenizer in three_ways(name):
        generate = transformers.pipeline("text-generation", model, tokenizer=tokenizer, do_sample=False)
        capsys.readouterr()
        streamer = transformers.TextStreamer(tokenizer, skip_prompt=True)
        options = {"streamer": streamer, "stop_strings": ["of Fr"], "tokenizer": tokenizer, "max_new_tokens": 12}
        reply = generate([{"role": "user", "content": "What is the capital of France?"}], **options)
        results.append((reply[0]["generated_text"][-1]["content"], capsys.readouterr().out.strip()))
    assert results == [("The capital of France", "The capital of France")] * 3


@pytest.mark.parametrize("objective", ["classification", "masked words"])
def test_trainer(objective, tmp_path):
    import transformers

    def train(tokenizer):
        transformers.set_seed(0)
        if objective == "classification":
            model = transformers.BertForSequenceClassification(tiny_bert_config())
            examples = [{**tokenizer(text), "label": at % 2} for at, text in enumerate(SENTENCES)]
            collator = transformers.DataCollatorWithPadding(tokenizer)
        else:
            model, examples = transformers.BertForMaskedLM(tiny_bert_config()), list(map(tokenizer, SENTENCES))
            collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5)
        settings = transformers.TrainingArguments(tmp_path, max_steps=3, per_device_train_batch_size=4, use_cpu=True)
        trainer = transformers.Trainer(model, settings, collator, examples, processing_class=tokenizer)
        loss = trainer.train().training_loss
        trainer.save_model()
        assert tomak.AutoTokenizer.from_pretrained(tmp_path)(SENTENCES) == ours("bert")(SENTENCES)
        return loss

    expected = train(theirs("bert"))
    assert math.isfinite(expected)
    assert [train(ours("bert")), train(ours("bert").to_transformers())] == pytest.approx([expected] * 2)


def test_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    expected = model.encode(SENTENCES)
    tomak.accelerate(model.tokenizer)
    assert isinstance(model.tokenizer.backend_tokenizer, tomak.Tokenizer)
    assert (model.encode(SENTENCES) == expected).all()


def test_datasets_map_in_two_processes():
    import datasets

    tokenizer, data = ours("bert"), datasets.Dataset.from_dict({"text": SENTENCES})
    fingerprint, expected = datasets.fingerprint.Hasher.hash(tokenizer), tokenizer(data["text"], max_length=6)
    mapped = data.map(lambda batch: tokenizer(batch["text"], max_length=6), batched=True, num_proc=2)
    assert list(mapped["input_ids"]) == expected.input_ids
    assert datasets.fingerprint.Hasher.hash(tokenizer) == fingerprint


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader(start):
    import torch

    collate = partial(ours("bert"), padding=True, return_tensors="pt")
    collate(SENTENCES * 2000)  # the parent has used its threads
    loader = torch.utils.data.DataLoader(SENTENCES, 4, collate_fn=collate, num_workers=1, multiprocessing_context=start)
    expected = theirs("bert")(SENTENCES[:4], padding=True, return_tensors="pt")
    batches = [batch.to("cpu") for batch in loader]
    assert len(batches) == 2
    for batch in batches:
        assert all(torch.equal(batch[name], expected[name]) for name in expected)
        assert batch.input_ids.dtype == torch.int64


def test_tensors():
    import torch

    options = {"padding": True, "return_offsets_mapping": True, "return_length": True, "return_tensors": "pt"}
    examples = [{"input_ids": torch.tensor([1, 2]), "label": 0.5}, {"input_ids": torch.tensor([3]), "label": 1.0}]
    for call in (lambda t: t(SENTENCES, **options), lambda t: t("Hi", **options), lambda t: t.pad(examples)):
        torch.testing.assert_close(dict(call(ours("bert"))), dict(call(theirs("bert"))))
    with pytest.raises(ValueError, match="padding=True"):
        ours("bert")(SENTENCES, return_tensors="pt")
