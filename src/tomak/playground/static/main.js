// Ties the controls to the state, and the state to the cards of the current view.

import { ask } from "./api.js";
import { DecodeCard } from "./decode.js";
import { $, copy, h, plural, toast } from "./dom.js";
import { EmbeddingsCard } from "./embeddings.js";
import { EncodeCard } from "./encode.js";
import { closeExplanation } from "./explain.js";
import { SAMPLES } from "./samples.js";
import { allInUrl, readState, state, writeState } from "./state.js";
import { hideTip } from "./tip.js";
import { VocabularyCard } from "./vocabulary.js";

const VIEWS = { encode: EncodeCard, decode: DecodeCard, vocabulary: VocabularyCard, embeddings: EmbeddingsCard };
const FIELDS = { text: "value", ids: "value", query: "value", special: "checked", raw: "checked", skip: "checked" };
const tabs = [...$("#tabs").children];
const served = new Map();
const cards = new Map();
const LONG_TEXT = 10_000;
let saveTimer, updateTimer;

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
  for (const [id, property] of Object.entries(FIELDS)) {
    if ($(`#${id}`)[property] !== state[id]) $(`#${id}`)[property] = state[id];
  }
  for (const button of $("#tokenizers").children) {
    button.setAttribute("aria-pressed", state.tokenizers.includes(button.textContent));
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
  const [holder, shown] = [$(`#${state.view} .cards`), state.tokenizers.map(cardFor)];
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
  Object.assign(state, changes);
  hideTip();
  if ("text" in changes || "tokenizers" in changes || "special" in changes) closeExplanation();
  draw("text" in changes);
  clearTimeout(saveTimer);
  saveTimer = setTimeout(writeState, 250); // browsers limit how often the URL may change
}

function followUrl() {
  readState();
  const known = [...new Set(state.tokenizers)].filter((name) => served.has(name));
  const missing = state.tokenizers.filter((name) => !served.has(name));
  if (missing.length) toast(`This playground was started without ${missing.join(", ")}.`);
  change({
    tokenizers: known.length ? known : [...served.keys()].slice(0, 3),
    view: Object.hasOwn(VIEWS, state.view) ? state.view : "encode",
  });
}

function toggleTokenizer(name) {
  const others = state.tokenizers.filter((other) => other !== name);
  if (!others.length) toast("Choose another tokenizer first.");
  else change({ tokenizers: state.tokenizers.includes(name) ? others : [...others, name] });
}

async function takeIds() {
  const request = { tokenizer: state.tokenizers[0], text: state.text, add_special_tokens: state.special };
  change({ ids: (await ask("encode", request)).ids.join(", ") });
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
    $("#samples").append(h("button", { class: "quiet", click: () => change({ text }) }, name));
  }
  for (const [id, property] of Object.entries(FIELDS)) {
    $(`#${id}`).oninput = (event) => change({ [id]: event.target[property] });
  }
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
    copy(location.href, allInUrl() ? "Link copied" : "Link copied, without the text: it is too long for a URL.");
  };
  $("#close-why").onclick = closeExplanation;
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    hideTip();
    closeExplanation();
  });
  addEventListener("hashchange", followUrl);
}

setUpTheme();
try {
  for (const tokenizer of (await ask("tokenizers")).tokenizers) served.set(tokenizer.name, tokenizer);
  setUpControls();
  followUrl();
} catch (error) {
  $("main").replaceChildren(h("p", { class: "error", role: "alert" }, error.message));
}
