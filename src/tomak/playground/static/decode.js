import { Card } from "./card.js";
import { copyButton, h, plural } from "./dom.js";

/** The ids in a list as Python, JSON or a shell prints it. */
function parseIds(text) {
  const words = text.split(/[\s,;[\]()]+/).filter(Boolean);
  const wrong = words.find((word) => !/^\d{1,10}$/.test(word));
  if (wrong) throw new Error(`“${wrong.slice(0, 40)}” is not an id. Ids are whole numbers, from 0 up.`);
  return words.map(Number);
}

export class DecodeCard extends Card {
  route = "decode";

  request({ ids, skip }) {
    return { ids: parseIds(ids), skip_special_tokens: skip };
  }

  show({ text, missing }, { ids }) {
    const listed = missing.slice(0, 10).join(", ") + (missing.length > 10 ? ", …" : "");
    const summary = `${plural(ids.length, "id")}, ${plural([...text].length, "character")}`;
    this.body.replaceChildren(
      h("pre", { class: "decoded", tabindex: 0 }, text),
      missing.length ? h("p", { class: "error" }, `Not in this vocabulary, and left out: ${listed}`) : "",
      h("div", { class: "row bar" }, h("span", { class: "note" }, summary), copyButton("Copy text", () => text)),
    );
  }
}
