"""Models that follow an extended or a pruned vocabulary."""

import copy

import pytest
from support.published import HUB
from support.training_texts import texts

import tomak
from tomak.cli import main
from tomak.errors import FormatError, InvalidTypeError, InvalidValueError, MissingFileError

pytestmark = pytest.mark.heavy

SMALL = {"vocab_size": 40, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 40}
IDS = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 38}
BART = {"vocab_size": 40, "d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "decoder_start_token_id": 38}
T5 = {"vocab_size": 40, "d_model": 16, "d_kv": 4, "d_ff": 40, "num_layers": 1, "decoder_start_token_id": 1}
ARCHITECTURES = {
    "tied": ("LlamaForCausalLM", SMALL | {"tie_word_embeddings": True, "pad_token_id": 30}),
    "untied": ("LlamaForCausalLM", SMALL | {"tie_word_embeddings": False}),
    "head with a bias": ("PhiForCausalLM", SMALL),
    "tied bias": ("BertForMaskedLM", SMALL | {"max_position_embeddings": 40}),
    "untied bias": ("RobertaForMaskedLM", SMALL | {"tie_word_embeddings": False}),
    "bias in a buffer": ("BartForConditionalGeneration", BART | {"forced_eos_token_id": 38}),
    "encoder and decoder": ("T5ForConditionalGeneration", T5),
}
KEPT = [0, 1, 5, 9, 20, 30, 38]
ID_MAP = {old: new for new, old in enumerate(KEPT)}


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def built(torch, name, **settings):
    import transformers

    class_name, usual = ARCHITECTURES[name]
    kind = getattr(transformers, class_name)
    torch.manual_seed(0)
    model = kind(kind.config_class(**IDS | usual | settings)).eval()
    for path, tensor in model.state_dict().items():
        if path.endswith("bias"):  # they start as zeros, which would hide a wrong order
            tensor.normal_()
    return model


def run(torch, model, ids):
    inputs = torch.tensor([ids])
    more = {"decoder_input_ids": inputs} if model.config.is_encoder_decoder else {}
    with torch.no_grad():
        return model(input_ids=inputs, output_hidden_states=True, **more)


def is_tied(model):
    return model.get_input_embeddings().weight is model.get_output_embeddings().weight


def assert_it_saves_and_trains(torch, model, ids, folder):
    model.save_pretrained(folder)
    loaded = type(model).from_pretrained(folder)
    torch.testing.assert_close(run(torch, loaded, ids).logits, run(torch, model, ids).logits)
    model(input_ids=torch.tensor([ids]), labels=torch.tensor([ids])).loss.backward()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_new_tokens_start_as_the_mean_of_their_sources(torch, name, tmp_path):
    model, ids = built(torch, name), [0, 5, 9, 38]
    before, tied, rows = run(torch, model, ids).logits, is_tied(model), model.get_input_embeddings().weight.clone()
    assert tomak.resize_embeddings(model, {40: [5, 9], 41: []}) is model
    expected = torch.cat([before, before[..., [5, 9]].mean(-1, keepdim=True), before.mean(-1, keepdim=True)], -1)
    torch.testing.assert_close(run(torch, model, ids).logits, expected)
    torch.testing.assert_close(model.get_input_embeddings().weight[40], rows[[5, 9]].mean(0))
    assert is_tied(model) == tied and model.config.vocab_size == model.get_output_embeddings().out_features == 42
    assert_it_saves_and_trains(torch, model, [0, 40, 41], tmp_path)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_pruning_keeps_the_logits_that_remain(torch, name, tmp_path):
    model, ids = built(torch, name), [0, 5, 20, 38]
    before, tied, padding = run(torch, model, ids).logits, is_tied(model), model.get_input_embeddings().padding_idx
    tomak.resize_embeddings(model, ID_MAP)
    torch.testing.assert_close(run(torch, model, [ID_MAP[id] for id in ids]).logits, before[..., KEPT])
    assert (is_tied(model), model.config.eos_token_id) == (tied, 6)
    assert model.get_input_embeddings().padding_idx == ID_MAP.get(padding)
    assert_it_saves_and_trains(torch, model, [0, 2, 6], tmp_path)


def test_new_tokens_take_spare_rows_first(torch):
    model = built(torch, "untied").to(torch.bfloat16)
    old = model.lm_head.weight.clone()
    tomak.resize_embeddings(model, {36: [5]})
    assert torch.equal(model.lm_head.weight, old[[*range(36), 5, 37, 38, 39]])


def test_the_ids_for_generating_follow(torch):
    model = built(torch, "untied")
    stated = {
        "eos_token_id": ([38, 20], [6, 4]),
        "suppress_tokens": ([5, 6], [2]),
        "bad_words_ids": ([[5, 9], [5, 6]], [[2, 3]]),
        "sequence_bias": ([[[9], -1.0], [[8], 2.0]], [[[3], -1.0]]),
        "forced_decoder_ids": ([[1, None], [5, 9]], [[1, None], [5, 3]]),
        "lang_to_id": ({"<|ko|>": 30}, {"<|ko|>": 5}),
        "top_k": (20, 20),
    }
    vars(model.generation_config).update({name: old for name, (old, _) in stated.items()})
    tomak.resize_embeddings(model, ID_MAP)
    assert [getattr(model.generation_config, name) for name in stated] == [new for _, new in stated.values()]


def test_a_refusal_changes_nothing(torch, tmp_path):
    model = built(torch, "untied bias", pad_token_id=5)
    config, state = model.config.to_dict(), copy.deepcopy(model.state_dict())
    (tmp_path / "later.json").write_text('{"version": 2, "id_map": {}}')
    (tmp_path / "bad.json").write_text('{"version": 1, "id_map": {"x": 0}}')
    for table, error, message in [
        ({0: 0, 5: 1}, InvalidValueError, "eos_token_id has the id 38.*keep"),
        (ID_MAP, InvalidValueError, "counts positions from its padding id"),
        ({50: [1]}, InvalidValueError, "at least 50 ids, and this one has 40"),
        ({0: 0, 1: 2}, InvalidValueError, "each of the new ids"),
        ({40: [40]}, InvalidValueError, "old ids only"),
        ([1, 2], InvalidTypeError, "table must be"),
        (tmp_path, MissingFileError, "sources.json"),
        (tmp_path / "later.json", FormatError, "version 2"),
        (tmp_path / "bad.json", FormatError, "bad.json"),
    ]:
        with pytest.raises(error, match=message):
            tomak.resize_embeddings(model, table)
    assert model.config.to_dict() == config
    torch.testing.assert_close(model.state_dict(), state)
    with pytest.raises(InvalidTypeError, match="model must be"):
        tomak.resize_embeddings(ID_MAP, model)
    with pytest.raises(InvalidValueError, match="already resized"):
        tomak.resize_embeddings(built(torch, "tied", vocab_size=2000), {40: [1]})


def test_a_real_model_is_as_before_on_unchanged_text(torch, tmp_path):
    import transformers

    text, folder = "The lanterns swing in the fog.", tmp_path / "pruned"
    old, model = (
        tomak.AutoTokenizer.from_pretrained(HUB["gpt2"]),
        transformers.AutoModelForCausalLM.from_pretrained(HUB["gpt2"]),
    )
    before = run(torch, model, old.encode(text))

    extension = tomak.extend_vocabulary(old, texts("hangul"), 1500, non_ascii_only=True)
    tomak.resize_embeddings(model, extension)
    logits = run(torch, model, extension.tokenizer.encode(text)).logits
    assert logits.shape[-1] == len(old) + 1500
    torch.testing.assert_close(logits[..., : len(old)], before.logits)

    extension.tokenizer.save_pretrained(tmp_path / "extended")
    (tmp_path / "text.txt").write_text(text)
    with pytest.raises(SystemExit, match="0"):
        main(["prune", "-t", str(tmp_path / "extended"), "-o", str(folder), str(tmp_path / "text.txt")])
    tomak.resize_embeddings(model, folder)
    pruned = tomak.AutoTokenizer.from_pretrained(folder)
    torch.testing.assert_close(run(torch, model, pruned.encode(text)).hidden_states, before.hidden_states)
    assert model.config.eos_token_id == model.generation_config.eos_token_id == pruned.eos_token_id < 300
