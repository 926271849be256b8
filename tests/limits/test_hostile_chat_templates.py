"""A chat template is a stranger's program. Each of these would take gigabytes or hours."""

import os

import pytest
from support.capped import capped

from tomak import PreTrainedTokenizerFast, Tokenizer, TomakError, models
from tomak.chat import allowance
from tomak.errors import TimeLimitError

# The suite shrinks the limits, to be quick. TOMAK_FULL_LIMITS=1 tries the real ones.
FULL = bool(os.environ.get("TOMAK_FULL_LIMITS"))
SIZE = allowance.LARGEST_VALUE if FULL else 1 << 20
PRELUDE = (
    f"{{% set big, text, many = 'x' * {SIZE // 2}, 'a ' * {SIZE // 200}, range({min(SIZE // 1000, 10**5)}) %}}"
    "{% set huge, ns = 10**10, namespace(tree=(), twin=(), text='ab') %}"
    "{% for _ in range(60) %}{% set ns.tree = (ns.tree, ns.tree) %}{% set ns.twin = (ns.twin, ns.twin) %}{% endfor %}"
)
TOO_LARGE = [
    "lipsum(huge)", "lipsum(1, max=huge)",
    "'a' * huge", "[1] * huge", "9 ** huge", "big + big + big", "big ~ big ~ big", "[big] * 9999", "'a'.center(huge)",
    "'a'.ljust(huge)", "'a'.zfill(huge)", "'\t'.expandtabs(10**9)", "(1).to_bytes(huge, 'big')",
    "text.replace('a', text)", "text.join(text)", "text.translate({97: text})",
    "text.encode().replace(text[0].encode(), text.encode())", "'%9999999999s' % 1", "'%*s' % (huge, 1)",
    "'%(a)s' * 9999 % {'a': text}", "'%.999999999f' | format(1)", "'{:9999999999}'.format(1)",
    "'{0:{1}{1}}'.format(1, 99999)", "('{0}' * 9999).format(text)", "'{a!r}'.format_map({'a': ns})",
    "'a' | center(huge)", "'a' | center(width=huge)", "'a\nb' | indent(huge)", "text | replace('a', text)",
    "text | replace(new=text, old='')", "many | join(text)", "many | map('string') | join(d=text)",
    "many | map(attribute='a', default=text) | join", "text.join(many | map('string'))", "[1] | batch(huge, 0) | list",
    "[1] | slice(huge) | list", "1.5 | round(huge, 'ceil')", "text | wordwrap(1, wrapstring=text)",
    "[[1]] | tojson(indent=huge)", "many | list | tojson(separators=(text, text))",
    "{text[: text | length // 2]: many[: many | length // 2] | list} | pprint", "big | list", "big.split('x')",
    "big | title", "big | sort", "dict(*big)", "ns", "ns.tree", "ns.tree == ns.twin", "ns.tree is eq ns.twin",
    "{ns.tree: 1}", "{}[ns.tree]", "{}.get(ns.tree)", "[ns.tree] | select | unique | list", "raise_exception(ns.tree)",
    "[(text | e).split] * 9999", "text.rfind(text[:9999] + 'b')", "text.encode('punycode')",
]  # fmt: skip
GROWING = [
    "{% for _ in range(99) %}{% set ns.text = ns.text ~ ns.text %}{% endfor %}",
    "{% for _ in range(99) %}{% set ns.text %}{{ ns.text }}{{ ns.text }}{% endset %}{% endfor %}",
    "{% for _ in range(99) %}{% set ns.text = ns.text | tojson ~ '\"' %}{% endfor %}",
    "{% for _ in many %}{{ big }}{% endfor %}",
    "{% macro f() %}{% for _ in many %}{{ big }}{% endfor %}{% endmacro %}{{ f() }}",
    "{% set ns.n = 3 %}{% for _ in range(99) %}{% set ns.n = ns.n * ns.n %}{% endfor %}",
]
HOARDING = [
    "{% for a in many %}{% for b in many %}{% set ns.tree = [ns.tree, text[b:]] %}{% endfor %}{% endfor %}",
    "{% autoescape true %}{% set all %}{% for a in many %}{% for b in many %}{{ text }}{% endfor %}{% endfor %}"
    "{% endset %}{% endautoescape %}",
]
ENDLESS = [
    "{% for a in many %}{% for b in many %}{% for c in many %}{% endfor %}{% endfor %}{% endfor %}",
    "{% for a in many %}{% for b in range(99999) if 'y' in big %}{% endfor %}{% endfor %}",
    "{% macro f(n) %}{{ n and f(n - 1) ~ f(n - 1) or '' }}{% endmacro %}{{ f(50) | length }}",
    "{{ big | selectattr('0.' * 999 + 'a') | first }}",
]


def render(template, content="Hi"):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()))
    return tokenizer.apply_chat_template([{"role": "user", "content": content}], chat_template=template, tokenize=False)


def assert_refused(templates, error, complaint):
    allowance.LARGEST_VALUE = SIZE
    assert render(PRELUDE + "{{ text[0] }}") == "a"
    for template in templates:
        print(template, flush=True)
        with pytest.raises(error, match=complaint):
            render(PRELUDE + template)


@capped(megabytes=1500 if FULL else 200, seconds=300 if FULL else 20)
def test_a_step_that_is_too_large_is_refused_beforehand():
    assert_refused([f"{{{{ {expression} }}}}" for expression in TOO_LARGE] + GROWING, TomakError, "size limit")


@capped(megabytes=1500 if FULL else 200, seconds=60)
def test_steps_that_go_unchecked_on_short_texts_cannot_add_up():
    doubling = "{% set text = text + text %}" * 40
    copies = "{% autoescape true %}{% set all %}" + "{{ text }}" * 2000 + "{% endset %}{% endautoescape %}"
    assert_refused([doubling, copies, "{{ " + " + ".join(["text"] * 150) + " }}"], TomakError, "size limit")


@capped(megabytes=1500, seconds=60)
def test_many_small_values_are_refused():
    assert_refused(HOARDING, TomakError, "memory limit")


@capped(seconds=100 if FULL else 10)
def test_endless_work_is_stopped():
    allowance.SECONDS = allowance.SECONDS if FULL else 0.05
    allowance.LARGEST_VALUE = SIZE
    for template in ENDLESS:
        with pytest.raises(TimeLimitError, match="seconds"):
            render(PRELUDE + template)


def test_a_huge_template_is_refused():
    with pytest.raises(TomakError, match="250,000 characters"):
        render("{{ a }}" * 50_000)


def test_a_long_chat_raises_the_size_limit(monkeypatch):
    monkeypatch.setattr(allowance, "LARGEST_VALUE", 1000)
    template = "{{ messages[0].content.split('|')[-1].replace('a', 'bc') | trim | tojson }}"
    assert render(template, "|" + "a" * 100_000) == f'"{"bc" * 100_000}"'


def test_a_little_filler_text_is_allowed():
    assert render("{{ lipsum(2) }}").count("<p>") == 2
