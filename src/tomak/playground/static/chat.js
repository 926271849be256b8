// A conversation as a tokenizer's template renders it.

import { readChat } from "./conversation.js";
import { copyButton, h, note, number, table } from "./dom.js";
import { EncodeCard } from "./encode.js";

export class ChatCard extends EncodeCard {
  route = "chat";
  explains = false;

  constructor(tokenizer) {
    super(tokenizer);
    this.shares = h("div", { class: "shares" });
    this.boxes.element.after(this.shares);
    this.bar.lastChild.before(copyButton("Copy text", () => this.answer?.text ?? ""));
    if (!tokenizer.chat) this.body.replaceChildren(h("div", { class: "empty" }, note("It has no chat template.")));
  }

  request({ chat, prompt }) {
    if (!this.tokenizer.chat) return null;
    const { messages, tools, ...variables } = readChat(chat);
    return { messages, tools, variables, add_generation_prompt: prompt };
  }

  figures() {
    return [[this.answer.mask.filter(Boolean).length, "in the loss"]];
  }

  look(first, count) {
    const { ids, mask, controls } = this.answer;
    const learned = mask.slice(first, first + count).some(Boolean);
    return `${learned ? "learned" : "given"} ${controls.includes(ids[first]) ? "control" : ""}`;
  }

  remark(first) {
    return this.answer.mask[first] ? "in the loss" : "not in the loss";
  }

  show(answer, request) {
    super.show(answer, request);
    const roles = [...request.messages.map(({ role }) => String(role)), "generation prompt"];
    const rows = answer.messages.map(({ tokens, in_loss }, at) => [roles[at], number(tokens), number(in_loss)]);
    this.shares.replaceChildren(
      answer.mask_problem ? h("p", { class: "error" }, answer.mask_problem) : "",
      table(["Message", "Tokens", "In the loss"], rows),
    );
  }
}
