import { ask, newestOnly } from "./api.js";
import { h, number } from "./dom.js";

/**
 * One tokenizer's part of a view. A subclass names its `route`, and defines `request(state)` and `show(answer)`.
 * If it has a `retry` button, errors come with that.
 */
export class Card {
  #enqueue = newestOnly();
  #shown = null;

  constructor(tokenizer) {
    this.tokenizer = tokenizer;
    this.body = h("div", { class: "body" });
    this.error = h("p", { class: "error", role: "alert", hidden: "" });
    const about = h("span", { class: "note" }, `${tokenizer.model} · ${number(tokenizer.vocab_size)}`);
    const header = h("header", {}, h("h2", {}, tokenizer.name), about);
    this.element = h("article", { class: "card", "aria-label": tokenizer.name }, header, this.error, this.body);
  }

  update(state) {
    return this.#enqueue(async () => {
      try {
        await this.#load(this.request(state));
      } catch (error) {
        this.#shown = null;
        this.#report(error.message);
      }
      this.element.setAttribute("aria-busy", false);
    });
  }

  async #load(request) {
    const key = JSON.stringify(request);
    if (!request || key === this.#shown) return;
    this.element.setAttribute("aria-busy", true);
    const answer = await ask(this.route, { tokenizer: this.tokenizer.name, ...request });
    this.#report("");
    this.show(answer, request);
    this.#shown = key;
  }

  #report(message) {
    this.error.replaceChildren(message, (message && this.retry) || "");
    this.error.hidden = !message;
    this.element.classList.toggle("failed", Boolean(message));
  }
}
