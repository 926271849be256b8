// What the page shows, kept in the URL's fragment, which a browser never sends to a server.

import { SAMPLE_CHAT, SAMPLES } from "./samples.js";

const DEFAULTS = {
  view: "encode",
  text: SAMPLES.English,
  ids: "",
  query: "",
  chat: JSON.stringify(SAMPLE_CHAT, null, 2),
  special: true,
  raw: false,
  skip: false,
  prompt: false,
  json: false,
};
const EMPTY = { text: "", ids: "", query: "", chat: "[]" };
const LONGEST_IN_URL = 8000;
let entry, timer; // `entry` names the current place in the browser's history

/** `replaced` holds the texts that samples have replaced, and `lost` the keys that a link was too short for. */
export const state = { ...DEFAULTS, tokenizers: [], served: [], replaced: [], lost: [] };

const newEntry = () => `unsaved ${Math.random()}`;
export const tooLongForUrl = () => Object.keys(EMPTY).filter((key) => state[key].length > LONGEST_IN_URL);

/** Storage may be full or turned off, and the page works without it. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export function readState() {
  clearTimeout(timer);
  entry = history.state?.entry ?? newEntry();
  const kept = withStorage((storage) => JSON.parse(storage.getItem(entry))) ?? history.state;
  const given = new URLSearchParams(location.hash.slice(1));
  const lost = kept?.lost ?? given.getAll("omitted").filter((key) => Object.hasOwn(EMPTY, key));
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    const value = kept?.[key] ?? given.get(key) ?? (lost.includes(key) ? EMPTY[key] : fallback);
    state[key] = typeof fallback === "boolean" ? String(value) === "true" : value;
  }
  Object.assign(state, { tokenizers: kept?.tokenizers ?? given.getAll("t"), replaced: kept?.replaced ?? [], lost });
}

/** With `asNewPage`, the browser's Back button returns to what was written before. */
export function writeState(asNewPage = false) {
  clearTimeout(timer);
  const omitted = [...tooLongForUrl(), ...state.lost];
  const fields = new URLSearchParams(state.tokenizers.map((name) => ["t", name]));
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    if (omitted.includes(key)) fields.append("omitted", key);
    else if (state[key] !== fallback) fields.set(key, state[key]);
  }
  withStorage((storage) => storage.removeItem(entry));
  if (asNewPage) entry = newEntry();
  // What is too long for a URL still survives a reload, in the history entry.
  history[asNewPage ? "pushState" : "replaceState"]({ ...state, entry }, "", `#${fields}`);
}

/** Browsers limit how often the URL may change. Until it does, a reload finds the state in the tab's storage. */
export function writeStateSoon() {
  clearTimeout(timer);
  withStorage((storage) => storage.setItem(entry, JSON.stringify(state)));
  timer = setTimeout(writeState, 250);
}
