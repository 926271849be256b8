// The panel that follows one word through a tokenizer.

import { ask, newestOnly } from "./api.js";
import { $, box, colour, h, note, startsRightToLeft } from "./dom.js";
import { hideTip } from "./tip.js";

const ROLES = {
  added_tokens: "Added tokens",
  normalizer: "Normalizer",
  pre_tokenizer: "Pre-tokenizer",
  post_processor: "Post-processor",
};
const panel = $("#why");
const enqueue = newestOnly();
const CLEARANCE = 24;
let wanted = null;
let opener = null;

const strip = (...children) => h("div", { class: "strip" }, ...children);

function stage(title, block, ...content) {
  return h("li", {}, h("h3", {}, title, " ", h("span", {}, block)), ...content);
}

/** One row of the model's work: the word's state, with the box that has just changed in colour. */
function move({ kind, note: label, readable, focus, omitted }) {
  const look = (index) => {
    if (index === focus) return kind === "dead_end" ? "unknown" : colour(0);
    return kind === "best" || kind === "whole" ? colour(0) : "plain";
  };
  const [before, after] = omitted.map((count) => count > 0 && "…");
  const boxes = readable.map((text, index) => box(text, look(index)));
  return h("div", { class: "move" }, strip(before, boxes, after), note(label));
}

function draw({ text, exact, stages, words, finish }, tokenizer) {
  const [model, result] = [finish[0], finish.at(-1)];
  const pieces = ({ role, block, pieces }) =>
    stage(ROLES[role], block, strip(pieces.map((piece) => box(piece.readable, "plain"))));
  const traced = words.filter((word) => word.steps.length);
  const work = traced.map((word) => h("div", { class: "word" }, word.steps.map(move)));
  const template = finish
    .slice(1)
    .filter(({ ids }) => ids.length !== model.ids.length)
    .map(({ role, block, readable }) => stage(ROLES[role], block, strip(readable.map((text) => box(text, "plain")))));
  const numbered = (text, at) =>
    h("span", { class: "numbered" }, box(text, colour(at)), h("small", {}, String(result.ids[at])));
  return [
    exact ? "" : note("On its own, this word gives other tokens than it has in your text."),
    h(
      "ol",
      { class: startsRightToLeft(text) ? "stages right-to-left" : "stages" },
      stage("Text for", tokenizer, strip(box(text, "plain"))),
      stages.map(pieces),
      traced.length > 0 && stage("Model", model.block, work),
      template,
      stage("Tokens", "", strip(result.readable.map(numbered))),
    ),
  ];
}

/** On a narrow screen the panel is a sheet over the lower half of the page. */
function uncover(token) {
  if (getComputedStyle(panel).position !== "fixed" || !token.isConnected) return;
  const covered = token.getBoundingClientRect().bottom + CLEARANCE - panel.getBoundingClientRect().top;
  if (covered <= 0) return;
  hideTip();
  scrollBy(0, covered);
}

export function explain(request, token) {
  [wanted, opener] = [request, token.closest(".flow")];
  enqueue(async () => {
    const content = await ask("explain", request).then(
      (answer) => draw(answer, request.tokenizer),
      (error) => [h("p", { class: "error", role: "alert" }, error.message)],
    );
    if (wanted !== request) return;
    $("#steps").replaceChildren(...content);
    panel.classList.add("open");
    $("#steps").scrollTop = 0;
    uncover(token);
  });
}

export function closeExplanation() {
  wanted = null;
  if (panel.contains(document.activeElement)) opener?.focus({ preventScroll: true });
  panel.classList.remove("open");
}
