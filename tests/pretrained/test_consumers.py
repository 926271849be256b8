"""Libraries that check the class of a tokenizer take ours. docs/integrations.md runs more of them."""

import copy
import subprocess
import sys

import pytest
from support.both_libraries import changeable, columns, folder, ours, theirs

import tomak

pytestmark = pytest.mark.heavy
CHATS = [
    [{"role": "user", "content": "Say hi"}, {"role": "assistant", "content": "Hi!"}],
    [{"role": "user", "content": "What is two and two?"}, {"role": "assistant", "content": "It is four."}],
]
TEXTS = ["A short one.", "Anna moved from Berlin to Reykjavik."]


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)


def tiny_llama(tokenizer):
    import transformers

    transformers.set_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=9, **sizes))


def sft_trainer(tokenizer, rows, output):
    import datasets
    import trl

    settings = trl.SFTConfig(output, max_steps=1, use_cpu=True, bf16=False, gradient_checkpointing=False)
    data = datasets.Dataset.from_list(rows)
    return trl.SFTTrainer(tiny_llama(tokenizer), settings, train_dataset=data, processing_class=tokenizer)


def test_sft_trainer(tmp_path):
    rows = [{"messages": chat} for chat in CHATS]
    reference, trainer = (
        sft_trainer(each, rows, tmp_path) for each in (copy.copy(theirs("smollm2")), changeable("smollm2"))
    )
    assert trainer.train_dataset["input_ids"] == reference.train_dataset["input_ids"]
    assert trainer.train().training_loss == pytest.approx(reference.train().training_loss)
    assert type(trainer.processing_class) is type(ours("smollm2"))


def test_sft_trainer_learns_from_inferred_masks(tmp_path):
    tokenizer = changeable("smollm2")
    assert "generation %}" not in tokenizer.chat_template
    rows = [dict(tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)) for chat in CHATS]
    labels = next(iter(sft_trainer(tokenizer, rows, tmp_path).get_train_dataloader()))["labels"]
    assert sorted(tokenizer.decode(row[row != -100]) for row in labels) == ["Hi!<|im_end|>", "It is four.<|im_end|>"]


def test_trainer_pads_and_aligns_the_models_special_ids(tmp_path):
    import transformers

    def aligned(tokenizer):
        model = tiny_llama(tokenizer)
        settings = transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True, save_strategy="no")
        rows = [{**row, "labels": row.input_ids} for row in [tokenizer(TEXTS[0])]]
        trainer = transformers.Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
        trainer.train()
        return type(trainer.data_collator), model.config.eos_token_id, model.generation_config.eos_token_id

    collator, _, stops = result = aligned(ours("smollm2"))
    assert result == aligned(theirs("smollm2"))
    assert collator is transformers.DataCollatorWithPadding and ours("smollm2").eos_token_id in stops


def test_sentence_transformers_on_our_class(tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name := "sentence-transformers/all-MiniLM-L6-v2")
    expected = model.encode(TEXTS)
    model[0].processor = tokenizer = tomak.AutoTokenizer.from_pretrained(name)
    assert model.tokenizer is tokenizer and (model.encode(TEXTS) == expected).all()
    model.save(str(tmp_path), create_model_card=False)
    assert (SentenceTransformer(str(tmp_path)).encode(TEXTS) == expected).all()


def test_static_embeddings(tmp_path):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    weights = torch.rand(len(ours("bert")), 4)
    reference, model = (
        SentenceTransformer(modules=[StaticEmbedding(each, weights)]) for each in (theirs("bert"), ours("bert"))
    )
    model.save(str(tmp_path), create_model_card=False)
    for each in (model, SentenceTransformer(str(tmp_path))):
        assert (each.encode(TEXTS) == reference.encode(TEXTS)).all()


def test_a_multimodal_processor(tmp_path):
    import transformers
    from PIL import Image

    template = (
        "{% for m in messages %}<|im_start|>{% for part in m.content %}"
        "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<|im_end|>{% endfor %}"
    )
    image = Image.new("RGB", (8, 8), "red")
    parts = [{"type": "image", "image": image}, {"type": "text", "text": "What is it?<|im_end|><image>"}]

    def processor(tokenizer):
        tokenizer.add_special_tokens({"extra_special_tokens": ["<image>"]})
        images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 8}, crop_size=8)
        return transformers.LlavaProcessor(images, tokenizer, patch_size=4, chat_template=template)

    def results(processor):
        options = {"tokenize": True, "return_dict": True, "sanitize_control_tokens": True, "return_tensors": "np"}
        return [
            columns(processor([image] * 2, ["<image> Hi", "<image> What is it?"], padding=True, return_tensors="np")),
            columns(processor.apply_chat_template([{"role": "user", "content": parts}], **options)),
        ]

    expected, own = results(processor(copy.deepcopy(theirs("smollm2")))), processor(changeable("smollm2"))
    assert results(own) == expected
    assert dict(expected[1])["input_ids"][0].count(own.tokenizer.eos_token_id) == 1
    own.save_pretrained(tmp_path)
    assert results(transformers.AutoProcessor.from_pretrained(tmp_path)) == expected


def test_the_hash_of_datasets_does_not_depend_on_transformers_or_on_use():
    program = f"""
import sys, tomak
from datasets.fingerprint import Hasher
tokenizer = tomak.AutoTokenizer.from_pretrained({str(folder("bert"))!r})
before = Hasher.hash(tokenizer)
assert "transformers" not in sys.modules
from transformers import PreTrainedTokenizerFast
assert isinstance(tokenizer, PreTrainedTokenizerFast) and tokenizer("Hi", max_length=4) and tokenizer.vocab
assert Hasher.hash(tokenizer) == before
tokenizer.padding_side = "left"
assert Hasher.hash(tokenizer) != before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
