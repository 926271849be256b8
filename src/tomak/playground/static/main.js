// Ties the controls to the state, and the state to the cards of the current view.

import { ask } from "./api.js";
import { ChatCard } from "./chat.js";
import { drawConversation } from "./conversation.js";
import { DecodeCard, labelledIds } from "./decode.js";
import { $, copy, h, plural, toast } from "./dom.js";
import { EmbeddingsCard } from "./embeddings.js";
import { EncodeCard } from "./encode.js";
import { closeExplanation } from "./explain.js";
import { SAMPLES } from "./samples.js";
import { readState, state, tooLongForUrl, writeState, writeStateSoon } from "./state.js";
import { hideTip } from "./tip.js";
import { VocabularyCard } from "./vocabulary.js";

const VIEWS = {
  encode: EncodeCard,
  decode: DecodeCard,
  chat: ChatCard,
  vocabulary: VocabularyCard,
  embeddings: EmbeddingsCard,
};
const NOUNS = { text: "text", ids: "list of ids", query: "search", chat: "conversation" };
const fields = [...document.querySelectorAll("[data-state]")].map((element) => {
  return { element, key: element.dataset.state, property: element.type === "checkbox" ? "checked" : "value" };
});
const tabs = [...$("#tabs").children];
const served = new Map();
const cards = new Map();
const LONG_TEXT = 10_000;
let updateTimer;

const named = (keys) => keys.map((key) => NOUNS[key]).join(" and ");

function cardFor(name) {
  const key = `${state.view} ${name}`;
  if (!cards.has(key)) cards.set(key, new VIEWS[state.view](served.get(name)));
  return cards.get(key);
}

function drawControls() {
  for (const tab of tabs) {
    const current = tab.dataset.view === state.view;
    tab.setAttribute("aria-selected", current);
    tab.tabIndex = current ? 0 : -1;
    $(`#${tab.dataset.view}`).hidden = !current;
  }
  for (const { element, key, property } of fields) {
    if (element[property] !== state[key]) element[property] = state[key];
  }
  if (state.view === "chat") drawConversation(state, (chat) => change({ chat }));
  $("#restore").hidden = !state.replaced.length;
  $("#lost").hidden = !state.lost.length;
  $("#lost").textContent = `This link came without its ${named(state.lost)}: too long for a URL. Paste it again.`;
  for (const button of $("#tokenizers").children) {
    button.setAttribute("aria-pressed", shownTokenizers().includes(button.textContent));
    button.hidden = !offeredTokenizers().includes(button.textContent);
  }
  for (const button of $("#samples").children) {
    button.setAttribute("aria-pressed", SAMPLES[button.textContent] === state.text);
  }
  $("#editor").hidden = state.view !== "encode" && state.view !== "embeddings";
  for (const element of document.querySelectorAll("#why, #editor label")) element.hidden = state.view !== "encode";
  $("#length").textContent = plural([...state.text].length, "character");
}

function draw(typing) {
  drawControls();
  const [holder, shown] = [$(`#${state.view} .cards`), shownTokenizers().map(cardFor)];
  if (holder.children.length !== shown.length || shown.some((card, at) => card.element !== holder.children[at])) {
    holder.replaceChildren(...shown.map((card) => card.element));
  }
  const update = () => shown.forEach((card) => card.update(state));
  clearTimeout(updateTimer);
  // A long text waits for a pause, so that drawing its tokens does not hold up the keys.
  if (typing && state.text.length > LONG_TEXT) updateTimer = setTimeout(update, 300);
  else update();
}

function change(changes) {
  const turnsPage = "view" in changes && changes.view !== state.view;
  if (turnsPage) writeState();
  Object.assign(state, changes, { lost: state.lost.filter((key) => !(key in changes)) });
  state.replaced = state.replaced.filter((text) => text !== state.text);
  hideTip();
  if ("text" in changes || "tokenizers" in changes || "special" in changes) closeExplanation();
  draw("text" in changes);
  if (turnsPage) writeState(true);
  else writeStateSoon();
}

/** Chat offers only the tokenizers that have a template, if there are any. */
function offeredTokenizers() {
  const withTemplates = state.served.filter((name) => served.get(name).chat);
  return state.view === "chat" && withTemplates.length ? withTemplates : state.served;
}

function shownTokenizers() {
  const offered = offeredTokenizers();
  const chosen = state.tokenizers.filter((name) => offered.includes(name));
  return chosen.length ? chosen : offered.slice(0, 1);
}

function followUrl() {
  readState();
  const known = [...new Set(state.tokenizers)].filter((name) => served.has(name));
  const missing = state.tokenizers.filter((name) => !served.has(name));
  if (missing.length) toast(`This playground was started without ${missing.join(", ")}.`);
  if (!Object.hasOwn(VIEWS, state.view)) state.view = "encode";
  change({ tokenizers: known.length ? known : state.served.slice(0, 3) });
  writeState(); // so that this place in the history has its name before anything is typed
}

function toggleTokenizer(name) {
  const chosen = [...new Set([...state.tokenizers, ...shownTokenizers()])];
  if (shownTokenizers().every((shown) => shown === name)) toast("Choose another tokenizer first.");
  else change({ tokenizers: chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name] });
}

async function takeIds() {
  const lines = state.tokenizers.map(async (tokenizer, _, all) => {
    const { ids } = await ask("encode", { tokenizer, text: state.text, add_special_tokens: state.special });
    return all.length > 1 ? labelledIds(tokenizer, ids) : ids.join(", ");
  });
  change({ ids: (await Promise.all(lines)).join("\n") });
}

function replaceText(text, replaced) {
  // Typed in this way, the change is one that Ctrl+Z undoes. On a phone it would only bring up the keyboard.
  if (!matchMedia("(pointer: coarse)").matches && text.length <= LONG_TEXT) {
    $("#text").focus();
    $("#text").select();
    document.execCommand("insertText", false, text);
  }
  change({ text, replaced });
}

function showSample(sample) {
  const isOwn = state.text && !Object.values(SAMPLES).includes(state.text);
  replaceText(sample, isOwn ? [...state.replaced, state.text] : state.replaced);
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const dark = () => (localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark";
  const apply = () => {
    document.documentElement.dataset.theme = dark() ? "dark" : "light";
    $("#theme").textContent = dark() ? "Light" : "Dark";
  };
  $("#theme").onclick = () => {
    localStorage.setItem("theme", dark() ? "light" : "dark");
    apply();
  };
  system.onchange = apply;
  apply();
}

function setUpControls() {
  for (const name of served.keys()) {
    $("#tokenizers").append(h("button", { class: "choice", click: () => toggleTokenizer(name) }, name));
  }
  for (const [name, text] of Object.entries(SAMPLES)) {
    $("#samples").append(h("button", { class: "quiet", click: () => showSample(text) }, name));
  }
  for (const { element, key, property } of fields) element.oninput = () => change({ [key]: element[property] });
  $("#restore").onclick = () => replaceText(state.replaced.at(-1), state.replaced.slice(0, -1));
  tabs.forEach((tab, index) => {
    tab.onclick = () => change({ view: tab.dataset.view });
    tab.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const next = step && tabs.at((index + step) % tabs.length);
      next?.focus();
      next?.click();
    };
  });
  $("#take-ids").onclick = () => takeIds().catch((error) => toast(error.message));
  $("#share").onclick = () => {
    writeState();
    const omitted = named(tooLongForUrl());
    copy(location.href, omitted ? `Link copied, without the ${omitted}: too long for a URL.` : "Link copied");
  };
  $("#close-why").onclick = closeExplanation;
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    hideTip();
    closeExplanation();
  });
  addEventListener("popstate", followUrl);
}

setUpTheme();
try {
  for (const tokenizer of (await ask("tokenizers")).tokenizers) served.set(tokenizer.name, tokenizer);
  state.served = [...served.keys()];
  setUpControls();
  followUrl();
} catch (error) {
  $("main").replaceChildren(h("p", { class: "error", role: "alert" }, error.message));
}
