import { Card } from "./card.js";
import { box, colour, copyButton, h, hasRightToLeft, note, number, plural, table, visible } from "./dom.js";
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
  const shown = all.filter((card) => card.answer && card.element.offsetParent);
  const most = Math.max(1, ...shown.map((card) => card.answer.ids.length));
  for (const card of shown) card.meter.style.width = `${(100 * card.answer.ids.length) / most}%`;
}

/** A text as token boxes, above its ids. A piece is `{text, first, count}`: a box, or a gap if `count` is 0. */
export class EncodeCard extends Card {
  route = "encode";
  explains = true;
  #lit = [];

  constructor(tokenizer) {
    super(tokenizer);
    const flow = (kind, label, pieceAt) =>
      new Flow(kind, label, {
        point: (index, element) => this.#point(index === null ? null : pieceAt(index), element),
        choose: (index, element) => this.#choose(pieceAt(index), element),
        drawn: () => this.#light(),
      });
    this.boxes = flow("pieces", "Tokens", (index) => this.pieces[index]);
    this.ids = flow("ids", "Ids", (index) => ({ first: index, count: 1 }));
    this.counts = h("div", { class: "counts note" });
    this.meter = h("div");
    const copy = copyButton("Copy ids", () => JSON.stringify(this.answer?.ids ?? []).replaceAll(",", ", "));
    this.bar = h("div", { class: "row bar" }, h("span", { class: "label" }, "Ids"), copy);
    const meter = h("div", { class: "meter" }, this.meter);
    this.body.append(this.counts, meter, this.boxes.element, this.bar, this.ids.element);
    all.push(this);
  }

  request({ text, special }) {
    return { text, add_special_tokens: special };
  }

  /** What stands beside the count, as pairs of a value and a label. */
  figures() {
    const { ids, bytes } = this.answer;
    return bytes && ids.length ? [[(bytes / ids.length).toFixed(1), "bytes each"]] : [];
  }

  /** Further classes for the box of some tokens. */
  look() {
    return "";
  }

  /** The last words of a token's tooltip. */
  remark() {
    return "click to see why";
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
    const { ids, tokens } = answer;
    const unknown = ids.filter((id) => tokens[id].kind === "unknown").length;
    const figure = (value, label, kind = "") => h("span", {}, h("b", { class: kind }, value), ` ${label}`);
    const figures = [figure(number(ids.length), ids.length === 1 ? "token" : "tokens", "count")];
    for (const [value, label] of this.figures()) figures.push(figure(number(value), label));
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
    this.boxes.element.classList.toggle("two-way", this.pieces.some(({ text }) => hasRightToLeft(text)));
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
    const kind = [colour(hue), ...kinds, count > 1 ? "split" : "", this.look(first, count)].join(" ");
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
    showTip(element, table(["Id", "Token", "Bytes", "Offsets"], rows), note(`${summary} · ${this.remark(first)}`));
  }

  /** Lights each occurrence of the ids, but of split characters only those with them all: most share a byte. */
  #light() {
    for (const element of this.body.querySelectorAll(".lit")) element.classList.remove("lit");
    if (!this.#lit.length) return;
    const ids = [...new Set(this.#lit)];
    const selectors = [ids.map((id) => `[data-ids~="${id}"]`).join(""), ...ids.map((id) => `[data-ids="${id}"]`)];
    for (const element of this.body.querySelectorAll(selectors.join())) element.classList.add("lit");
  }

  #choose({ first, count }, element) {
    if (count && this.explains) explain({ tokenizer: this.tokenizer.name, ...this.asked, token: first }, element);
  }
}
