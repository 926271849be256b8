// What the page shows, kept in the URL's fragment, which a browser never sends to a server.

import { SAMPLES } from "./samples.js";

const DEFAULTS = {
  view: "encode",
  text: SAMPLES.English,
  ids: "",
  query: "",
  special: true,
  raw: false,
  skip: false,
};
const LONGEST_IN_URL = 8000;

export const state = { ...DEFAULTS, tokenizers: [] };

const fits = (value) => String(value).length <= LONGEST_IN_URL;
export const allInUrl = () => Object.values(state).every(fits);

export function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    const value = given.get(key) ?? history.state?.[key] ?? fallback;
    state[key] = typeof fallback === "boolean" ? String(value) === "true" : value;
  }
  state.tokenizers = given.getAll("t");
}

export function writeState() {
  const fields = new URLSearchParams(state.tokenizers.map((name) => ["t", name]));
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    if (state[key] !== fallback && fits(state[key])) fields.set(key, state[key]);
  }
  // What is too long for a URL still survives a reload, in the history entry.
  history.replaceState(state, "", `#${fields}`);
}
