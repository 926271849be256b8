import { Card } from "./card.js";
import { copyButton, h, note, plural } from "./dom.js";

const MOST_ROWS = 100;

/** Ids for several tokenizers at once: a line for each, which begins with its name. */
export const labelledIds = (name, ids) => `${name}: [${ids.join(", ")}]`;

export class DecodeCard extends Card {
  route = "decode";

  request({ ids, skip, served }) {
    const lineOf = (name) => ids.split("\n").find((line) => line.startsWith(`${name}: [`));
    const own = lineOf(this.tokenizer.name)?.slice(this.tokenizer.name.length + 2);
    if (!own && served.some(lineOf)) {
      throw new Error("These ids are for other tokenizers. Press “Use the ids of my text” again.");
    }
    return { ids: own ?? ids, skip_special_tokens: skip };
  }

  show({ text, missing, rows, count, ignored }) {
    const listed = missing.slice(0, 10).join(", ") + (missing.length > 10 ? ", …" : "");
    const summary = [
      rows.length > 1 && plural(rows.length, "row"),
      plural(count, "id"),
      plural([...text].length, "character"),
      ignored && `${plural(ignored, "label")} of -100 left out`,
    ];
    const shown = rows.length > MOST_ROWS ? [text] : rows;
    this.body.replaceChildren(
      h("div", { class: "rows", tabindex: 0 }, shown.map((row) => h("pre", { class: "decoded" }, row))),
      missing.length ? h("p", { class: "error" }, `Not in this vocabulary, and left out: ${listed}`) : "",
      h("div", { class: "row bar" }, note(summary.filter(Boolean).join(", ")), copyButton("Copy text", () => text)),
    );
  }
}
