import { Card } from "./card.js";
import { box, colour, copyButton, h, note, number, plural, table, visible } from "./dom.js";
import { explain } from "./explain.js";
import { Flow } from "./flow.js";
import { hideTip, showTip } from "./tip.js";

const TIP_ROWS = 12;
const LONGEST_PIECE = 400;
const all = [];

/** A gap or an unknown word can be as long as the whole text. */
function abridged(text) {
  if (text.length <= LONGEST_PIECE) return text;
  const characters = [...text];
  const left = characters.length - LONGEST_PIECE / 2;
  return left > 0 ? `${characters.slice(0, LONGEST_PIECE / 2).join("")}… (${number(left)} more)` : text;
}

/** Makes each card's bar show its count against the largest one in sight. */
function scaleMeters() {
  const shown = all.filter((card) => card.answer && card.element.isConnected);
  const most = Math.max(1, ...shown.map((card) => card.answer.ids.length));
  for (const card of shown) card.meter.style.width = `${(100 * card.answer.ids.length) / most}%`;
}

/** A text as token boxes, above its ids. A piece is `{text, first, count}`: a box, or a gap if `count` is 0. */
export class EncodeCard extends Card {
  route = "encode";
  #lit = [];

  constructor(tokenizer) {
    super(tokenizer);
    const flow = (kind, label, pieceAt) =>
      new Flow(kind, label, {
        point: (index, element) => this.#point(index === null ? null : pieceAt(index), element),
        choose: (index) => this.#choose(pieceAt(index)),
        drawn: () => this.#light(),
      });
    this.boxes = flow("pieces", "Tokens", (index) => this.pieces[index]);
    this.ids = flow("ids", "Ids", (index) => ({ first: index, count: 1 }));
    this.counts = h("div", { class: "counts note" });
    this.meter = h("div");
    const copy = copyButton("Copy ids", () => JSON.stringify(this.answer?.ids ?? []).replaceAll(",", ", "));
    const bar = h("div", { class: "row bar" }, h("span", { class: "label" }, "Ids"), copy);
    this.body.append(this.counts, h("div", { class: "meter" }, this.meter), this.boxes.element, bar, this.ids.element);
    all.push(this);
  }

  request({ text, special }) {
    return { text, add_special_tokens: special };
  }

  async update(state) {
    const restyled = this.raw !== state.raw;
    this.raw = state.raw;
    if (restyled && this.answer) this.#drawBoxes();
    await super.update(state);
    scaleMeters();
  }

  show(answer, request) {
    [this.answer, this.asked] = [answer, request];
    this.#lit = [];
    const { ids, tokens, bytes } = answer;
    const unknown = ids.filter((id) => tokens[id].kind === "unknown").length;
    const figure = (value, label, kind = "") => h("span", {}, h("b", { class: kind }, value), ` ${label}`);
    const figures = [figure(number(ids.length), ids.length === 1 ? "token" : "tokens", "count")];
    if (bytes && ids.length) figures.push(figure((bytes / ids.length).toFixed(1), "bytes each"));
    if (unknown) figures.push(figure(number(unknown), "unknown"));
    this.counts.replaceChildren(...figures);
    this.#drawBoxes();
    this.ids.show(ids.length, (index) => [
      h("span", { class: "id", "data-ids": ids[index] }, String(ids[index])),
      h("wbr"),
    ]);
    scaleMeters();
  }

  #drawBoxes() {
    const { ids, tokens, pieces } = this.answer;
    let [first, boxes] = [0, 0];
    this.pieces = [];
    for (const [text, count] of pieces) {
      const endsLine = text.endsWith("\n");
      if (this.raw && count) {
        for (let at = first; at < first + count; at++) {
          const last = at === first + count - 1;
          this.pieces.push({ text: tokens[ids[at]].token, first: at, count: 1, hue: at, endsLine: last && endsLine });
        }
      } else {
        // A token of no text, such as one of the template's, shows its own spelling.
        this.pieces.push({ text: text || tokens[ids[first]].token, first, count, hue: count && boxes++, endsLine });
      }
      first += count;
    }
    this.boxes.show(
      this.pieces.length,
      (index) => this.#drawPiece(this.pieces[index]),
      (index) => this.pieces[index].endsLine,
    );
  }

  /** A piece with line breaks inside becomes a box on each of its lines. */
  #drawPiece({ text, first, count, hue, endsLine }) {
    const ids = this.answer.ids.slice(first, first + count);
    const kinds = ids.map((id) => this.answer.tokens[id].kind).filter((kind) => kind !== "normal");
    const kind = [colour(hue), ...kinds, count > 1 ? "split" : ""].join(" ");
    const lines = abridged(text).split(/(?<=\n)/);
    return lines.flatMap((line, at) => {
      const element = count ? box(line, kind) : h("span", { class: "gap" }, visible(line));
      const last = at === lines.length - 1;
      element.dataset.ids = ids.join(" ");
      if (last && count > 1) element.append(h("sub", {}, count));
      return last && !endsLine ? [element] : [element, h("br")];
    });
  }

  #point(piece, element) {
    this.pointed?.classList.remove("pointed");
    const { first = 0, count = 0 } = piece ?? {};
    const ids = count ? this.answer.ids.slice(first, first + count) : [];
    this.#lit = ids;
    this.#light();
    if (!piece || !element) return hideTip();
    (this.pointed = element).classList.add("pointed");
    if (!count) return showTip(element, note("No token covers this text."));
    const rows = ids.slice(0, TIP_ROWS).map((id, at) => {
      const { token, bytes } = this.answer.tokens[id];
      return [String(id), visible(token), bytes, this.answer.offsets[first + at].join("–")];
    });
    const times = count === 1 && this.answer.ids.reduce((sum, id) => sum + (id === ids[0]), 0);
    const summary = times ? `${plural(times, "time")} in this text` : `${count} tokens`;
    showTip(element, table(["Id", "Token", "Bytes", "Offsets"], rows), note(`${summary} · click to see why`));
  }

  /** Lights each occurrence of the ids, but of split characters only those with them all: most share a byte. */
  #light() {
    for (const element of this.body.querySelectorAll(".lit")) element.classList.remove("lit");
    if (!this.#lit.length) return;
    const ids = [...new Set(this.#lit)];
    const selectors = [ids.map((id) => `[data-ids~="${id}"]`).join(""), ...ids.map((id) => `[data-ids="${id}"]`)];
    for (const element of this.body.querySelectorAll(selectors.join())) element.classList.add("lit");
  }

  #choose({ first, count }) {
    if (count) explain({ tokenizer: this.tokenizer.name, ...this.asked, token: first });
  }
}
