// The editor of the Chat view. The state holds the conversation as JSON, and the form edits its roles and texts.

import { $, h } from "./dom.js";

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
let drawn = null; // the JSON that the form shows

/** A list of messages, or an object with `messages`, `tools` and the template's variables. */
export function readChat(json) {
  let value;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw new Error(`The conversation is not valid JSON: ${error.message}`);
  }
  const chat = Array.isArray(value) ? { messages: value } : value;
  if (!Array.isArray(chat?.messages) || !chat.messages.every(isObject)) {
    throw new Error("The conversation must be a list of messages, or an object that has one as “messages”.");
  }
  return chat;
}

function messageRow(message, at, edit) {
  const field = (tag, key, attributes) => {
    const input = ({ target }) => edit((messages) => (messages[at][key] = target.value));
    return h(tag, { ...attributes, spellcheck: false, "aria-label": `Message ${at + 1}: ${key}`, input });
  };
  const [role, content] = [field("input", "role", { list: "roles" }), field("textarea", "content", { rows: 1 })];
  role.value = message.role ?? "";
  content.readOnly = typeof (message.content ?? "") !== "string";
  content.value = content.readOnly ? JSON.stringify(message.content) : (message.content ?? "");
  const others = Object.keys(message).filter((key) => key !== "role" && key !== "content");
  const more = [...(content.readOnly ? ["content"] : []), ...others];
  const click = () => {
    edit((messages) => messages.splice(at, 1), true);
    $("#add-message").focus();
  };
  const remove = h("button", { class: "quiet", "aria-label": `Remove message ${at + 1}`, click }, "×");
  const hint = more.length > 0 && h("span", { class: "note" }, `Edit as JSON to change ${more.join(", ")}.`);
  return h("div", { class: "message" }, role, content, remove, hint);
}

/** Draws the form, unless it shows this conversation already. `store(json)` hears of each edit. */
export function drawConversation({ chat, json }, store) {
  let value = null;
  try {
    value = readChat(chat);
  } catch {
    // The cards say what is wrong, and only the JSON can be mended.
  }
  const asJson = json || !value;
  [$("#chat-json").hidden, $("#messages").hidden, $("#add-message").hidden] = [!asJson, asJson, asJson];
  if (asJson || chat === drawn) return;

  const edit = (apply, redraw = false) => {
    apply(value.messages);
    const edited = JSON.stringify(Object.keys(value).length > 1 ? value : value.messages, null, 2);
    drawn = redraw ? null : edited;
    store(edited);
  };
  drawn = chat;
  $("#messages").replaceChildren(...value.messages.map((message, at) => messageRow(message, at, edit)));
  $("#add-message").onclick = () => {
    const role = value.messages.at(-1)?.role === "user" ? "assistant" : "user";
    edit((messages) => messages.push({ role, content: "" }), true);
    $("#messages > :last-child textarea").focus();
  };
}
