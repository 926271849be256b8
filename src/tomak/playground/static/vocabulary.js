import { Card } from "./card.js";
import { box, colour, h, note, plural, table, visible } from "./dom.js";

export class VocabularyCard extends Card {
  route = "vocabulary";

  request({ query }) {
    return { query };
  }

  show({ more, tokens }) {
    const rows = tokens.map(({ id, token, text, kind }, index) => [
      String(id),
      box(text, `${colour(index)} ${kind}`),
      visible(token),
    ]);
    const summary = more ? `The first ${rows.length} tokens` : plural(rows.length, "token");
    this.body.replaceChildren(
      h("div", { class: "counts" }, note(summary)),
      rows.length ? h("div", { class: "scroll", tabindex: 0 }, table(["Id", "Text", "Raw token"], rows)) : "",
    );
  }
}
