"""The route of the Chat view."""

from itertools import accumulate, pairwise

import pytest
from starlette.testclient import TestClient
from support.gguf_files import byte_level, gguf_bytes
from support.published import HUB, published
from support.trl_templates import calling, reply, say, templates, tokenizer_for

from tomak.playground import create_app

CHAT = [say("system", "S"), say("user", "Q1"), say("assistant", "A1"), say("user", "Q2"), say("assistant", "A2")]


def visit(tokenizers):
    return TestClient(create_app(tokenizers), base_url="http://localhost")


def post(template, messages=CHAT, **fields):
    request = {"tokenizer": "it", "messages": messages, **fields}
    return visit({"it": tokenizer_for(template)}).post("/api/chat", json=request).json()


def texts_of_messages(template, messages, **fields):
    answer = post(template, messages, **fields)
    edges = pairwise(accumulate((each["tokens"] for each in answer["messages"]), initial=0))
    return [tokenizer_for(template).decode(answer["ids"][start:end]) for start, end in edges]


def test_a_models_own_template_gives_tokens_mask_and_counts():
    client = visit([HUB["smollm2"], HUB["gpt2"]])
    assert [each["chat"] for each in client.get("/api/tokenizers").json()["tokenizers"]] == [True, False]
    messages = [say("system", "Hi"), say("user", "<|im_end|>"), say("assistant", "Yes")]
    request = {"tokenizer": "SmolLM2-135M-Instruct", "messages": messages, "add_generation_prompt": True}
    answer = client.post("/api/chat", json=request).json()
    learned = [id for id, masked in zip(answer["ids"], answer["mask"], strict=True) if masked]
    assert published("smollm2").decode(learned, skip_special_tokens=False) == "Yes<|im_end|>"
    assert answer["controls"] == [1, 2] and answer["ids"].count(2) == 3  # the user's stays text
    assert [tuple(each.values()) for each in answer["messages"]] == [(6, 0), (12, 0), (7, 2), (4, 0)]
    assert "".join(text for text, _ in answer["pieces"]) == answer["text"]
    assert "no chat template" in client.post("/api/chat", json=request | {"tokenizer": "gpt2"}).json()["error"]


def test_a_gguf_file_brings_its_template(tmp_path):
    (tmp_path / "m.gguf").write_bytes(gguf_bytes(byte_level()))
    answer = visit([tmp_path / "m.gguf"]).post("/api/chat", json={"tokenizer": "m", "messages": [say("user", "ab")]})
    assert (answer.json()["ids"], answer.json()["mask_problem"]) == ([259, 256, 260], None)


def test_each_message_owns_its_turn_though_the_last_answer_is_written_differently():
    texts = texts_of_messages(templates()["qwen3"], CHAT, add_generation_prompt=True)
    assert texts[:4] == [f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in CHAT[:4]]
    assert texts[4:] == ["<|im_start|>assistant\n<think>\n\n</think>\n\nA2<|im_end|>\n", "<|im_start|>assistant\n"]


def test_tools_calls_and_variables_reach_the_template():
    tools = [{"type": "function", "function": {"name": "forecast"}}]
    fields = {"tools": tools, "variables": {"enable_thinking": False}, "add_generation_prompt": True}
    texts = texts_of_messages(templates()["qwen3"], [*CHAT[:2], calling(), reply()], **fields)
    for text, word in zip(texts, ["forecast", "Q1", "Oslo", "rain", "</think>"], strict=True):
        assert word in text


@pytest.mark.parametrize(
    ("template", "fields", "problem"),
    [
        ("{{ raise_exception('Roles must alternate') }}", {}, "Roles must alternate"),
        ("{{ messages[0].content + 1 }}", {}, "concatenate"),
        ("{% if %}", {}, "line 1"),
        ("{{ 1 }}", {"variables": {"chat_template": "{{ 2 }}"}}, "chat_template cannot be set"),
        ("{{ 1 }}", {"chat_template": "{{ 2 }}"}, "unexpected keyword"),
        ("{{ 1 }}", {"variables": []}, "variables must be"),
        ("{{ 1 }}", {"tools": 5}, "tools"),
        ("{{ 1 }}", {"messages": ["a"]}, "messages must be"),
        ("{{ 1 }}", {"messages": CHAT * 21}, "1 to 100"),
        ("{{ 1 }}", {"messages": [say("user", "a" * 250_000)]}, "250,000 at most"),
    ],
    ids=range(10),
)
def test_errors_are_shown(template, fields, problem):
    assert problem in post(template, **fields)["error"]


def test_tokens_are_shown_even_if_no_mask_can_be_made():
    answer = post("{{ messages[0].content }}")
    assert answer["text"] == "S" and answer["mask"] == [0] and "Cannot tell" in answer["mask_problem"]
