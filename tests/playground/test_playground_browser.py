"""The page as a user meets it: the real command, visited by Chromium."""

import copy
import json
import re
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from playground_rig import chromium, running
from support.published import published, reference

import tomak

pytestmark = pytest.mark.heavy
JAVA_IDS = json.loads((Path(__file__).parent / "codegen_java_ids.json").read_text())
MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"
TEMPLATE = """{% for m in messages %}
{% if m.role == 'robot' %}{{ raise_exception('No robots: ' + m.content) }}{% endif %}
<|im_start|>{{ m.role }}
{{ m.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant
{{ mood }}{% endif %}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    from safetensors.numpy import save_file

    folder = tmp_path_factory.mktemp("tokenizers")
    tokenizers = {name: copy.copy(published(name)) for name in ("gpt2", "bert", "t5")}
    # CodeGen's tokenizer is GPT-2's, with runs of spaces and of tabs added.
    tokenizers["codegen"] = copy.copy(published("gpt2"))
    runs = [" " * length for length in range(31, 1, -1)] + ["\t" * length for length in range(9, 1, -1)]
    tokenizers["codegen"].add_tokens(runs)
    tokenizers["tiny"] = tomak.Tokenizer(tomak.models.WordLevel({"?": 0, "cat": 1, "dog": 2}, unk_token="?"))
    tokenizers["tiny"].add_tokens([MARKUP])
    tokenizers["chatty"] = published("smollm2")
    for name, tokenizer in tokenizers.items():
        (folder / name).mkdir()
        tokenizer.save(folder / name / "tokenizer.json", pretty=False)
    matrix = np.float32([[0, 0, 1], [1, 0.1, 0], [1, 0, 0], [0, 1, 0]])
    save_file({"wte.weight": matrix}, folder / "tiny" / "model.safetensors")
    (folder / "chatty" / "chat_template.jinja").write_text(TEMPLATE)
    with running(*(folder / name for name in tokenizers)) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def page(browser, address):
    """Fails a test whose page throws, or asks another server for anything."""
    with browser.new_context(viewport={"width": 1400, "height": 900}, base_url=address) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        yield page
        assert not problems


def visit(page, *tokenizers, **state):
    page.goto("/#" + urlencode({"t": tokenizers, **state}, doseq=True))
    page.wait_for_selector(".cards .card[aria-busy=false]:visible")


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_the_server_listens_on_loopback(address):
    assert address.startswith("http://127.0.0.1:")


def test_typing_shows_tokens_and_ids_to_copy(page, expect):
    visit(page, "gpt2", text="")
    page.locator("#text").press_sequentially("Hello, tokenization")
    expect(page.locator(".pieces .token")).to_have_text(["Hello", ",", " token", "ization"])
    expect(page.locator(".id")).to_have_text(["15496", "11", "11241", "1634"])
    expect(page.locator(".count")).to_have_text("4")
    page.get_by_text("Copy ids").click()
    assert clipboard(page) == "[15496, 11, 11241, 1634]"
    page.get_by_label("Raw tokens").check()
    expect(page.locator(".pieces .token")).to_have_text(["Hello", ",", "Ġtoken", "ization"])


def test_hovering_lights_every_occurrence(page, expect):
    visit(page, "gpt2", text="a cat or a cat")
    page.locator(".pieces .token").nth(4).hover()
    expect(page.locator(".token.lit")).to_have_text([" cat", " cat"])
    expect(page.locator(".id.lit")).to_have_text(["3797", "3797"])
    expect(page.locator("#tip td")).to_have_text(["3797", "Ġcat", "20 63 61 74", "10–14"])
    page.locator(".id").nth(2).hover()
    expect(page.locator(".token.lit")).to_have_text([" or"])
    page.locator("h1").hover()
    expect(page.locator(".lit, #tip:visible")).to_have_count(0)


def test_a_split_character_shows_whole_with_its_ids(page, expect):
    visit(page, "gpt2", text="늘🌈")
    expect(page.locator(".pieces .split")).to_have_text(["늘3", "🌈3"])
    page.locator(".pieces .split").first.click()
    expect(page.locator("#tip td:first-child")).to_have_text([str(id) for id in reference("gpt2").encode("늘").ids])
    expect(page.locator(".stages")).to_contain_text(r"\xeb")
    expect(page.locator(".id.lit")).to_have_count(3)
    assert "\ufffd" not in page.content()


def test_tokenizers_compare_side_by_side(page, expect):
    visit(page, "gpt2")
    page.get_by_role("button", name="bert").click()
    page.get_by_role("button", name="Deutsch").click()
    text = page.locator("#text").input_value()
    expect(page.locator(".count")).to_have_text([str(len(reference(name).encode(text))) for name in ("gpt2", "bert")])
    left, right = (card.bounding_box() for card in page.locator("#encode .card").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]


def test_a_click_explains_the_word(page, expect):
    visit(page, "gpt2", "bert", "t5", text="It is Unbelievably blue")
    for name, notes in {"gpt2": "start.*rank", "bert": "longest match", "t5": "best.*runner-up"}.items():
        page.get_by_role("article", name=name).locator(".token", has_text="Un").click()
        expect(page.locator(".stages")).to_contain_text(re.compile(f"{name}.*{notes}"))
        ids = reference(name).encode(" Unbelievably").ids
        expect(page.locator(".numbered small")).to_have_text(list(map(str, ids)))


def test_codegen_decodes_a_java_method_and_shows_its_184_tokens(page, expect):
    visit(page, "codegen", view="decode")
    page.locator("#ids").fill(str(JAVA_IDS))
    expect(page.locator(".decoded")).to_contain_text("protected void onHandleIntent(Intent intent) {")
    page.get_by_text("Copy text").click()
    page.get_by_role("tab", name="Encode").click()
    page.locator("#text").fill(clipboard(page))
    expect(page.locator(".count")).to_have_text("184")
    expect(page.locator(".pieces .token")).to_have_count(184)
    expect(page.locator(".id")).to_have_text(list(map(str, JAVA_IDS)))
    starts = [page.locator(".pieces .token").nth(at).bounding_box() for at in (1, 5, 19, 28)]  # of the first 4 lines
    assert starts[0]["y"] < starts[1]["y"] < starts[2]["y"] < starts[3]["y"]
    assert starts[0]["x"] == starts[1]["x"] < starts[2]["x"] < starts[3]["x"]


def test_decoding_reports_what_is_not_an_id(page, expect):
    visit(page, "gpt2", view="decode", ids="15496 oops", text="Hi there")
    expect(page.locator("#decode .error:visible")).to_contain_text("“oops” is not an id")
    page.locator("#ids").fill("15496 999999")
    expect(page.locator("#decode .error:visible")).to_contain_text("left out: 999999")
    page.locator("#take-ids").click()
    expect(page.locator(".decoded")).to_have_text("Hi there")


def test_vocabulary_search(page, expect):
    visit(page, "gpt2", view="vocabulary")
    page.locator("#query").fill(" Intent")
    expect(page.locator("tbody tr").first.locator("td")).to_have_text(["39168", " Intent", "ĠIntent"])


def test_embeddings_are_plotted_on_request(page, expect):
    visit(page, "tiny", "gpt2", view="embeddings", text="cat")
    expect(page.get_by_role("article", name="gpt2")).to_contain_text("no embeddings")
    page.get_by_role("button", name="Load embeddings").click()
    expect(page.locator(".plot .own text")).to_have_text(["cat"])
    page.locator(".plot .own circle").hover()
    expect(page.locator("#tip tbody tr").first.locator("td")).to_have_text(["2", "dog", "1.00"])


def test_markup_stays_text(page, expect):
    visit(page, "tiny", text=MARKUP, ids="3", query="script")
    page.locator(".pieces .token").click()
    for place in (".pieces", "#tip", ".stages"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    for view in ("Decode", "Vocabulary"):
        page.get_by_role("tab", name=view).click()
        expect(page.locator(f"#{view.lower()} .card")).to_contain_text(MARKUP)
    expect(page.locator(".page :is(img, script), #tip :is(img, script)")).to_have_count(0)


def test_a_link_brings_back_the_state(page, expect):
    visit(page, "bert", "no-such")
    expect(page.locator("#toast")).to_contain_text("without no-such")
    page.locator("#text").fill("한 & b=#%+\nc")
    page.get_by_label("Special tokens", exact=True).uncheck()
    page.get_by_text("Copy link").click()
    other = page.context.new_page()
    other.goto(clipboard(page))
    expect(other.locator("#text")).to_have_value("한 & b=#%+\nc")
    expect(other.locator("#encode h2")).to_have_text(["bert"])
    expect(other.get_by_label("Special tokens", exact=True)).not_to_be_checked()


def test_the_keyboard_is_enough(page, expect):
    visit(page, "gpt2", text="one two\nsix ten")
    page.get_by_label("Raw tokens").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".token.lit")).to_have_text([" ten"])
    page.keyboard.press("Enter")
    expect(page.locator(".numbered .token")).to_have_text([" ten"])
    page.keyboard.press("Escape")
    expect(page.locator(".stages")).to_be_hidden()
    page.get_by_role("tab", name="Encode").press("ArrowRight")
    expect(page.locator("#ids")).to_be_visible()


def test_every_view_fits_a_phone_and_the_theme_is_remembered(page, expect):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, "gpt2", "bert", text="x" * 300)
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 18, 24)")


def test_one_huge_piece_is_abridged(page, expect):
    visit(page, "bert")
    page.locator("#text").fill("a" + " " * 50_200 + "b")
    expect(page.locator(".pieces .gap")).to_have_text(["… (50,000 more)"])


def test_a_long_text_is_drawn_only_where_it_is_seen(page, expect):
    text = ("Some words, 한글 and more. " * 40 + "\n") * 100 + "finish"
    assert len(text) > 100_000
    visit(page, "gpt2")
    page.locator("#text").fill(text)
    expect(page.locator(".count")).to_have_text(f"{len(reference('gpt2').encode(text)):,}")
    page.locator(".pieces").press("End")
    expect(page.locator("#tip")).to_contain_text(f"–{len(text)}")
    expect(page.locator(".pieces .token").last).to_be_in_viewport()
    assert page.locator(".token, .id").count() < 5000
    page.get_by_text("Copy link").click()
    page.reload()
    expect(page.locator("#text")).to_have_value(text)


def test_decode_takes_ids_from_a_log_and_gives_each_tokenizer_its_own(page, expect):
    visit(page, "gpt2", view="decode", text="hi there")
    page.locator("#ids").fill("{'input_ids': tensor([[15496, 11], [-100, 995]], device='cuda:0'), 'length': [2, 1]}")
    expect(page.locator(".decoded")).to_have_text(["Hello,", " world"])
    expect(page.locator("#decode .card")).to_contain_text("1 label of -100 left out")
    page.get_by_role("button", name="bert").click()
    page.locator("#take-ids").click()
    expect(page.locator(".decoded")).to_have_text(["hi there", "[CLS] hi there [SEP]"])
    page.get_by_role("button", name="t5").click()
    expect(page.locator("#decode .error:visible")).to_contain_text("for other tokenizers")


def test_back_returns_to_the_last_view(page, expect):
    visit(page, "gpt2", text="kept")
    page.get_by_role("tab", name="Decode").click()
    page.locator("#ids").fill("11")
    page.go_back()
    expect(page.locator("#text")).to_be_visible()
    expect(page.locator("#text")).to_have_value("kept")
    page.go_forward()
    expect(page.locator(".decoded")).to_have_text(",")


def test_a_sample_can_be_undone(page, expect):
    visit(page, "gpt2", text="mine")
    page.get_by_role("button", name="Java").click()
    page.keyboard.press("ControlOrMeta+z")
    expect(page.locator(".pieces .token")).to_have_text(["mine"])
    for sample in ("Deutsch", "English"):
        page.get_by_role("button", name=sample).click()
    page.get_by_role("button", name="Back to my text").click()
    expect(page.locator("#text")).to_have_value("mine")
    expect(page.locator("#restore")).to_be_hidden()


def test_a_reload_straight_after_typing_keeps_the_text(page, expect):
    visit(page, "gpt2", text="old")
    page.evaluate("window.setTimeout = () => 0")  # so that the URL never catches up
    page.locator("#text").fill("new")
    page.reload()
    expect(page.locator("#text")).to_have_value("new")


def test_a_bookmark_says_that_its_text_was_too_long(page, expect):
    visit(page, "gpt2")
    page.locator("#text").fill("word " * 2000)
    page.get_by_text("Copy link").click()
    (other := page.context.new_page()).goto(clipboard(page))
    expect(other.get_by_role("alert")).to_contain_text("without its text")
    expect(other.locator("#text")).to_have_value("")
    other.locator("#text").fill("a")
    expect(other.locator("#lost")).to_be_hidden()


def test_the_vocabulary_starts_at_0_finds_a_pasted_id_and_shows_spaces(page, expect):
    visit(page, "codegen", view="vocabulary")
    expect(page.locator("td").first).to_have_text("0")
    page.locator("#query").fill("50257 ")
    expect(page.locator("td").first).to_have_text("50257")
    spaces = page.locator("tbody tr").first.locator("td").last.locator(".space")
    assert [space.bounding_box()["width"] > 4 for space in spaces.all()] == [True] * 31


def test_an_unknown_word_is_explained_as_unknown(page, expect):
    visit(page, "t5", text="Hello 하늘")
    page.locator(".pieces .unknown").click()
    expect(page.locator(".numbered .token")).to_have_text(["▁", "<unk>", "</s>"])


def test_three_cards_share_a_row_on_a_laptop(page):
    visit(page, "gpt2", "bert", "t5")
    for width in (1024, 1200, 1240, 1280):
        page.set_viewport_size({"width": width, "height": 720})
        assert len({card.bounding_box()["y"] for card in page.locator("#encode .card").all()}) == 1


@pytest.mark.parametrize("text", ["مرحبا", "שלום"])
def test_tokens_run_from_right_to_left_where_their_script_does(page, text):
    visit(page, "bert", text=text, special="false")
    page.locator(".pieces .token").first.click()
    page.wait_for_selector(".stages")
    for tokens in (".pieces .token", ".numbered"):
        places = [token.bounding_box()["x"] for token in page.locator(tokens).all()]
        assert len(places) > 2 and places == sorted(places, reverse=True)


def test_embeddings_that_failed_can_be_tried_again(page, expect):
    page.route("**/api/embeddings", lambda route: route.fulfill(status=400, json={"error": "No network"}), times=1)
    visit(page, "tiny", view="embeddings", text="cat")
    for button in page.get_by_role("button", name="Load embeddings").all():  # unless another test has loaded them
        button.click()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".plot .own text")).to_have_text(["cat"])


def test_on_a_phone_the_sheet_leaves_its_token_in_sight_and_gives_back_the_focus(page, expect):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, "gpt2")
    (token := page.locator(".pieces .token", has_text="sky")).click()
    page.wait_for_selector(".stages")
    place = token.bounding_box()
    assert 0 < place["y"] < page.locator("#why").bounding_box()["y"] - place["height"]
    page.get_by_role("button", name="Close").press("Enter")
    expect(page.locator("#encode .pieces")).to_be_focused()


def test_a_conversation_is_edited_and_shown_with_its_mask_and_counts(page, expect):
    visit(page, "gpt2", view="chat")
    expect(page.locator("#chat h2")).to_have_text(["chatty"])
    page.get_by_label("Remove message 1").click()
    page.get_by_label("Message 2: content").fill("")
    page.get_by_label("Message 2: content").press_sequentially("It is")
    expect(page.locator("#chat .pieces .learned")).to_have_text(["It", " is", "<|im_end|>"])
    expect(page.locator("#chat .pieces .control")).to_have_text(["<|im_start|>", "<|im_end|>"] * 2)
    expect(page.locator(".shares td")).to_have_text(["user", "10", "0", "assistant", "8", "3"])
    page.get_by_role("button", name="Add a message").click()
    page.keyboard.insert_text(MARKUP)
    page.get_by_label("Message 3: role").fill("robot")
    expect(page.locator("#chat .error:visible")).to_contain_text(f"No robots: {MARKUP}")
    expect(page.locator(".page :is(img, script)")).to_have_count(0)


def test_a_conversation_is_edited_as_json(page, expect):
    visit(page, "chatty", view="chat", json="true", prompt="true")
    page.get_by_label("Conversation as JSON").fill("[{")
    expect(page.locator("#chat .error:visible")).to_contain_text("not valid JSON")
    page.get_by_label("Conversation as JSON").fill('{"messages": [{"role": "user", "content": "a"}], "mood": " calm"}')
    page.get_by_label("Edit as JSON").uncheck()
    page.get_by_label("Message 1: content").fill("b")
    expect(page.locator("#chat .pieces")).to_have_text("<|im_start|>userb<|im_end|><|im_start|>assistant calm")
