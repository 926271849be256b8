"""The assistant mask of templates that do not mark their answers."""

import re

import pytest
from support.trl_templates import answers, as_taken, calling, renderings, reply, say, templates, tokenizer_for

from tomak.chat import answers as finder

Q1, A1, Q2, A2 = say("user", "Q1"), say("assistant", "A1"), say("user", "Q2"), say("assistant", "A2")
CHATS = [
    [say("system", "S"), Q1, say("assistant", "<b>A1"), Q2],
    [Q1, A1 | {"reasoning_content": "R1"}, Q2, A2 | {"reasoning_content": "R2"}],
    [Q1, calling(), reply(), A1, Q2, calling(2, "C"), reply(), reply(), A2],
]
# The twins differ in how much of the generation prompt they mark. The model never writes that, so tomak marks none.
PROMPT = r"(<｜Assistant｜>|<｜tool▁outputs▁end｜>|<\|start\|>assistant|<think>\s*(</think>)?)?\s*"
# One twin leaves out the token at which its model stops for the reply of a tool.
STOP = "<|tool_response>"


def unmarked(template):
    return re.sub(r"(\{%-?\s*)generation", r"\1if true", re.sub(r"(\{%-?\s*)endgeneration", r"\1endif", template))


def test_the_mask_is_that_of_the_training_twins():
    compared = 0
    for name, twin in templates().items():
        if not name.endswith("_training"):
            continue
        tokenizer = tokenizer_for(twin)
        for chat in filter(None, (as_taken(tokenizer, chat) for chat in CHATS)):
            expected, text = answers(tokenizer, chat), tokenizer.apply_chat_template(chat, tokenize=False)
            original = templates().get(name.removesuffix("_training"), unmarked(twin))
            alike = as_taken(tokenizer_for(original), chat) == chat and text == tokenizer.apply_chat_template(
                chat, chat_template=original, tokenize=False
            )
            got = answers(tokenizer, chat, chat_template=original if alike else unmarked(twin))
            assert len(got) == len(expected), (name, got, expected)
            for ours, theirs in zip(got, expected, strict=True):
                ours = ours.strip().removesuffix(STOP)
                assert re.fullmatch(rf"\s*{PROMPT}{re.escape(ours)}\s*", theirs), (name, ours, theirs)
            compared += 1
    assert compared > 80


def published(name):
    return tokenizer_for(templates()[name])


def test_the_token_that_ends_the_turn_is_in_the_mask():
    first, second, _ = answers(published("glm4moe"), [Q1, calling(), reply(), A1, Q2, A2])
    assert first.endswith("</tool_call><|observation|>")
    assert second == "\n<think></think>\nA1<|user|>"
    assert answers(published("glm4moe"), [Q1, A1, say("user", "")]) == [second]
    assert answers(published("cohere2"), [Q1, A1]) == ["A1<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"]


def test_a_generation_prompt_is_no_part_of_the_last_answer():
    assert answers(published("glm4moe"), [Q1, A1], add_generation_prompt=True) == ["\n<think></think>\nA1"]
    always = "{% for m in messages %}<|a|>{{ m.role }}<|b|>{{ m.content }}<|end|>{% endfor %}<|a|>assistant<|b|>"
    assert answers(tokenizer_for(always), [Q1, A1, Q2, A2]) == ["A1<|end|>", "A2<|end|>"]


PREFILLED = """{% for m in messages %}{{ '<|' + m.role + '|>' }}
{%- if m.role == 'assistant' %}{{ '<think>' + m.reasoning_content if loop.last and m.reasoning_content }}</think>
{%- endif %}{{ m.content }}{% endfor %}{{ '<|assistant|><think>' if add_generation_prompt }}{# <|user|> #}"""


def test_what_the_generation_prompt_fills_in_is_not_in_the_mask():
    assert answers(tokenizer_for(PREFILLED), CHATS[1]) == ["A1<|user|>", "R2</think>A2"]


# Wants questions and plain answers by turns, has no generation prompt, and moves the system text to the last question.
STRICT = """{% set seen = namespace(count=0) %}{% set rest = messages | rejectattr('role', 'eq', 'system') | list %}
{% for m in rest if m.role != 'tool' and not m.tool_calls %}
  {% if (m.role == 'user') != (loop.index0 is even) %}{{ raise_exception('Roles must alternate') }}{% endif %}
{% endfor %}
{% for m in rest %}
  {% if m.role == 'user' %}[INST]{{ messages[0].content if loop.last and rest != messages }}{{ m.content }}[/INST]
  {%- elif m.role == 'tool' %}<|result|>{{ m.content | tojson }} {{ m.tool_call_id }}<|done|>
  {%- elif m.tool_calls %}<|calls|>{{ m.tool_calls | map(attribute='function.name') | join(',') }}</s>
  {%- else %}{{ m.content }}</s>{% endif %}
{% endfor %}"""


@pytest.mark.parametrize("result", ["rain", {"rain": True}])
def test_tool_calls_in_a_template_that_wants_roles_by_turns(result):
    chat = [say("system", "S"), Q1, calling(), reply(result), calling(2), reply(result), A1, Q2]
    assert answers(tokenizer_for(STRICT), chat) == ["<|calls|>weather</s>", "<|calls|>weather,weather</s>", "A1</s>"]


def test_replies_inside_the_message_are_no_answer():
    message = calling(1, "Wet.", tool_responses=[{"name": "weather", "response": "rain"}])
    call, text = answers(published("gemma4"), [Q1, message, Q2])
    assert call.endswith("<tool_call|><|tool_response>")
    assert text == "Wet.<turn|>"


@pytest.mark.parametrize("name", ["llama3", "llama3_training", "qwen3"])
@pytest.mark.parametrize(
    "roles", [("human", "gpt"), ("user", "Assistant"), ("user",), ("user", "assistant", "user", "gpt"), ("user", "x")]
)
def test_a_chat_with_no_known_answer_is_an_error(name, roles):
    with pytest.raises(ValueError, match=re.escape(str(list(dict.fromkeys(roles))))):
        answers(published(name), [say(role, "text") for role in roles])


@pytest.mark.parametrize(
    ("name", "role"), [("cohere2", "Chatbot"), ("gemma", "model"), ("gemma_training", "assistant")]
)
def test_a_role_that_the_template_knows_is_an_answer(name, role):
    assert answers(published(name), [Q1, say(role, "A1")]) == answers(published(name), [Q1, A1])


@pytest.mark.parametrize("name", ["qwen3", "glm4moe"])
@pytest.mark.parametrize("round", [[A1 | {"name": "a"}, Q2], [calling(), reply()]])
def test_the_work_grows_in_line_with_the_turns(name, round, monkeypatch):
    sizes, work = renderings(monkeypatch), []
    for count in (12, 48):
        sizes.clear()
        assert len(answers(published(name), [Q1, *round * count])) == count
        work.append(sum(sizes))
    assert work[1] < 6 * work[0]


NUMBERED = "{% for m in messages %}<|a|>{{ loop.index }} {{ m.role }}<|b|>{{ m.content }}<|end|>{% endfor %}"


@pytest.mark.parametrize("name", ["qwen3", "gptoss", "gemma4", "deepseek_r1_distill_training", "numbered", "strict"])
def test_excerpts_give_the_mask_of_the_whole_chat(name, monkeypatch):
    tokenizer = tokenizer_for(unmarked({"numbered": NUMBERED, "strict": STRICT, **templates()}[name]))
    chat = [say("system", "S"), *CHATS[1], *CHATS[2], *CHATS[1], Q1, calling(), reply(), calling(), reply(), A2]
    got = answers(tokenizer, chat)
    monkeypatch.setattr(finder, "_ANSWERS_PER_EXCERPT", len(chat))
    assert got == answers(tokenizer, chat)
    assert not re.search("Q1|Q2|rain", "".join(got))


def test_an_outline_gives_the_mask_of_a_probe(monkeypatch):
    texts = ["A1", " A1\n", "", "<think>\nR\n</think>\n\nA1", "\nA1 <b>"]
    cases = [
        (tokenizer, chat)
        for name in templates()
        if not name.endswith("_training")
        for tokenizer in [published(name)]
        for text in texts
        if (chat := as_taken(tokenizer, [Q1, say("assistant", text), Q2, say("assistant", text or "A2")]))
    ]
    got = [answers(*case) for case in cases]
    monkeypatch.setattr(finder, "is_plain", lambda messages: False)
    assert got == [answers(*case) for case in cases]


def test_chats_with_the_same_roles_share_one_probe(monkeypatch):
    answers(published("qwen3"), [Q1, A1, Q2, A2])
    sizes = renderings(monkeypatch)
    assert answers(published("qwen3"), [Q2, say("assistant", "Fog"), Q1, A1])[0] == "Fog<|im_end|>"
    assert sizes == [4]
