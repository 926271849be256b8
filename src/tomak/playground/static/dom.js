// Building elements. Strings only ever become text nodes, so nothing from a user or a vocabulary can be markup.

export const $ = (selector, root = document) => root.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

/** `h("p", {class: "note", click: listener}, "text", child)`. Empty children are left out. */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (...children) => h("p", { class: "note" }, ...children);
export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function table(headings, rows) {
  const head = h("tr", {}, headings.map((heading) => h("th", { class: "label" }, heading)));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

const MARKS = { " ": "space", "\t": "tab", "\n": "newline" };
// Joiners are left alone, since they hold an emoji or a word together.
const UNSEEN = /((?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Z}]|^[\u200c\u200d\ufe0f]$)/u;

/** The nodes of a text in which spaces and invisible characters can be seen. */
export function visible(text) {
  return text.split(UNSEEN).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part in MARKS) return h("i", { class: MARKS[part] }, part === "\n" ? "" : part);
    return h("i", { class: "hidden" }, `U+${part.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  });
}

export const colour = (index) => `c${index % 6}`;
export const box = (text, kind) => h("span", { class: `token ${kind}`, dir: "auto" }, visible(text));

// The blocks of Hebrew, Arabic and the other scripts that run from right to left.
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
export const hasRightToLeft = (text) => RIGHT_TO_LEFT.test(text);
export const startsRightToLeft = (text) => hasRightToLeft(text.match(/\p{L}/u)?.[0] ?? "");

let toastTimer;

export function toast(message) {
  $("#toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), 2500);
}

export async function copy(text, message) {
  try {
    await navigator.clipboard.writeText(text);
    toast(message);
  } catch {
    toast("The browser does not allow copying here.");
  }
}

export function copyButton(label, text) {
  return h("button", { class: "quiet", click: () => copy(text(), "Copied") }, label);
}
