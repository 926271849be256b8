import { Card } from "./card.js";
import { colour, h, note, plural, svg, table, visible } from "./dom.js";
import { state } from "./state.js";
import { hideTip, showTip } from "./tip.js";

const MARGIN = 28;
const LINE_HEIGHT = 13;

// A middle dot, as elsewhere on the page, would pass for a point.
const spaced = (text) => text.replaceAll(" ", "␣").replaceAll("\n", "↵").replaceAll("\t", "→").slice(0, 24);
const overlap = (a, b, height) => a.left < b.right && b.left < a.right && Math.abs(a.y - b.y) < height;

/** Maps the values of one axis onto `size` pixels. */
function scale(values, size) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (value) => (high > low ? MARGIN + ((value - low) / (high - low)) * (size - 2 * MARGIN) : size / 2);
}

/** Puts each label at the first free side of its dot. One that finds no room shows only on demand. */
function placeLabels(dots, width) {
  const taken = [];
  const marks = dots.map(({ x, y }) => ({ left: x - 4, right: x + 4, y }));
  for (const { x, y, label, element } of dots) {
    const length = label.getComputedTextLength();
    const sides = [0, -12, 12].flatMap((dy) => [[8, dy], [-8 - length, dy]]);
    const places = sides
      .map(([dx, dy]) => ({ left: x + dx, right: x + dx + length, y: y + dy }))
      .filter(({ left, right }) => left > 0 && right < width);
    const open = places.filter((place) => !taken.some((other) => overlap(place, other, LINE_HEIGHT)));
    const free = open.find((place) => !marks.some((mark) => overlap(place, mark, LINE_HEIGHT / 2 + 2))) ?? open[0];
    if (free) taken.push(free);
    else element.classList.add("crowded");
    label.setAttribute("x", (free ?? places[0])?.left ?? 0);
    label.setAttribute("y", (free?.y ?? y) + 4);
  }
}

/** The text's tokens and their nearest neighbours, as points of a plane. */
export class EmbeddingsCard extends Card {
  route = "embeddings";

  constructor(tokenizer) {
    super(tokenizer);
    this.wanted = tokenizer.embeddings === "loaded";
    this.retry = h("button", { class: "quiet", click: () => this.update(state) }, "Try again");
    const invitation = [
      note("The plot needs this model's input embeddings. They may have to be downloaded first."),
      h("button", { class: "primary", click: () => this.#start() }, "Load embeddings"),
    ];
    const absent = note("No model's weights come with this tokenizer, so it has no embeddings.");
    this.body.append(h("div", { class: "empty" }, tokenizer.embeddings === "none" ? absent : invitation));
    new ResizeObserver(() => this.answer && this.body.clientWidth !== this.width && this.#plot()).observe(this.element);
  }

  #start() {
    this.wanted = true;
    this.body.replaceChildren(h("div", { class: "empty" }, note("Loading the embeddings…")));
    this.update(state);
  }

  request({ text }) {
    return this.wanted ? { text, add_special_tokens: false } : null;
  }

  show(answer) {
    this.answer = answer;
    this.#plot();
  }

  #plot() {
    const { points, dimensions, distinct } = this.answer;
    const width = (this.width = this.body.clientWidth);
    if (!width) return;
    if (!points.length) return this.body.replaceChildren(h("div", { class: "empty" }, note("Type a text to plot.")));
    const height = Math.min(520, Math.max(380, width * 0.65));
    const [toX, toY] = [scale(points.map(({ x }) => x), width), scale(points.map(({ y }) => y), height)];
    const dots = new Map(points.map((point) => [point.id, { ...point, x: toX(point.x), y: toY(point.y) }]));
    const own = [...dots.values()].filter((dot) => dot.neighbors);
    const plot = svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, "aria-label": "Token embeddings" });
    own.forEach((dot, index) => (dot.hue = colour(index)));
    for (const dot of own) {
      dot.lines = dot.neighbors.map(({ id }) => {
        const other = dots.get(id);
        other.hue ??= dot.hue;
        return svg("line", { class: dot.hue, x1: dot.x, y1: dot.y, x2: other.x, y2: other.y });
      });
      plot.append(...dot.lines);
    }
    for (const dot of dots.values()) this.#drawDot(dot, dots, plot);
    const all = [...dots.values()];
    plot.append(...[...all.filter((dot) => !dot.neighbors), ...own].map((dot) => dot.element));
    const which = own.length < distinct ? `The first ${own.length} of ${distinct} tokens` : plural(own.length, "token");
    const summary = `${which} in bold, with their nearest neighbours. ${dimensions} dimensions, drawn in two by PCA.`;
    this.body.replaceChildren(plot, h("div", { class: "row bar" }, note(summary)));
    placeLabels(all, width);
  }

  #drawDot(dot, dots, plot) {
    const circle = svg("circle", { cx: dot.x, cy: dot.y, r: dot.neighbors ? 5 : 3 });
    dot.label = svg("text", {}, spaced(this.tokenizer.model === "WordPiece" ? dot.token : dot.text));
    dot.element = svg("g", { class: `${dot.hue} ${dot.neighbors ? "own" : "neighbour"}` }, circle, dot.label);
    if (!dot.neighbors) return;
    const leave = () => {
      for (const element of plot.querySelectorAll(".near")) element.classList.remove("near");
      hideTip();
    };
    const enter = () => {
      leave();
      const near = [dot.element, ...dot.lines, ...dot.neighbors.map(({ id }) => dots.get(id).element)];
      for (const element of near) element.classList.add("near");
      const rows = dot.neighbors.map(({ id, text, similarity }) => [String(id), visible(text), similarity.toFixed(2)]);
      showTip(circle, table(["Id", "Neighbour", "Cosine"], rows));
    };
    dot.element.setAttribute("tabindex", 0);
    for (const event of ["pointerenter", "focus"]) dot.element.addEventListener(event, enter);
    for (const event of ["pointerleave", "blur"]) dot.element.addEventListener(event, leave);
  }
}
