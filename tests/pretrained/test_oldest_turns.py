"""`truncation="oldest_turns"`, against trying every cut in turn."""

import random

import pytest
from support.both_libraries import changeable, ours

import tomak.chat
from tomak.errors import InvalidValueError


def said(role, content="Hi"):
    return {"role": role, "content": content}


def fitted(chat, max_length, tokenizer=None, **options):
    tokenizer = tokenizer or ours("smollm2")
    return tokenizer.apply_chat_template(chat, truncation="oldest_turns", max_length=max_length, **options)


@pytest.mark.parametrize("seed", range(12))
def test_the_most_exchanges_that_fit_are_kept(seed):
    rng = random.Random(seed)

    def message(role):
        return said(role, rng.choice(["word ", "한국어", " " * 30, "<|im_end|>"]) * rng.randint(1, 12))

    shapes = ["user assistant", "user user assistant", "user assistant tool assistant"]
    opening = [message(role) for role in rng.choice([[], ["system"], ["system", "developer"]])]
    exchanges = [[message(role) for role in rng.choice(shapes).split()] for _ in range(rng.randint(0, 9))]
    exchanges.append([message(role) for role in rng.choice(["user", "user assistant tool"]).split()])
    chats = [opening + [each for exchange in exchanges[at:] for each in exchange] for at in range(len(exchanges))]
    rows = ours("smollm2").apply_chat_template(chats, add_generation_prompt=True).input_ids
    for budget in {len(row) + more for row in rows for more in (-1, 0, 1)}:
        if expected := next((row for row in rows if len(row) <= budget), None):
            assert fitted(chats[0], budget, add_generation_prompt=True).input_ids == expected
        else:
            with pytest.raises(InvalidValueError, match=f"has {len(rows[-1])} tokens, and max_length is {budget}"):
                fitted(chats[0], budget, add_generation_prompt=True)


def test_what_belongs_to_an_exchange():
    tool_reply = said("user", [{"type": "tool_result", "content": "4"}])
    chat = [said("system"), said("assistant"), said("user"), said("assistant"), tool_reply, said("assistant")]
    chat += [said("system"), said("user")]
    options = {"chat_template": "{% for m in messages %} {{ m.role }}{% endfor %}", "tokenize": False}
    kept = [fitted(chat, budget, **options).split() for budget in range(3, 9)]
    roles = [message["role"] for message in chat]
    assert kept == [["system", "system", "user"]] * 4 + [["system", *roles[2:]], roles]


def test_batches_masks_and_padding():
    long = [said("user", "old " * 50), said("assistant", "gone"), said("user"), said("assistant", "kept")]
    options = {"padding": "max_length", "return_assistant_tokens_mask": True, "return_tensors": "np"}
    batch = fitted([long, long[2:]], 64, **options)
    assert batch.input_ids.shape == (2, 64) and (batch.input_ids[0] == batch.input_ids[1]).all()
    assert ours("smollm2").decode(batch.input_ids[0][batch.assistant_masks[0] == 1]) == "kept<|im_end|>"
    assert len(long) == 4


def test_the_budget_defaults_to_the_models():
    tokenizer, chat = changeable("smollm2"), [said("user"), said("assistant")] * 20
    tokenizer.model_max_length = 60
    assert fitted(chat, None, tokenizer) == fitted(chat, 60)
    tokenizer.model_max_length = int(1e30)
    with pytest.raises(InvalidValueError, match="needs max_length"):
        fitted(chat, None, tokenizer)
    with pytest.raises(tomak.errors.TomakError, match="max_length"):
        fitted(chat, "60")


@pytest.mark.parametrize(("budget", "most"), [(100, 200), (10_000, 30_000), (10**6, 4001)])
def test_few_messages_are_rendered(budget, most, monkeypatch):
    """Dropping one exchange at a time would render four million."""
    sizes, render = [], tomak.chat.Renderer.render
    monkeypatch.setattr(
        "tomak.chat.Renderer.render",
        lambda self, messages, *rest: sizes.append(len(messages)) or render(self, messages, *rest),
    )
    fitted([said("user"), said("assistant")] * 2000 + [said("user")], budget)
    assert 0 < sum(sizes[:-1]) <= most
