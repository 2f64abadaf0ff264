// What the page knows, kept in step with the server.

import { get } from "./api.js";

const POLL_MILLISECONDS = 500;
const LISTED_AT_ONCE = 200;

export const store = {
  // Differs whenever the server's store or settings do.
  stamp: null,
  conversations: [],
  hasOlder: false,
  // What is wrong with the config file.
  configProblem: "",
  // The open conversation's id, and all that the header shows of it.
  id: "",
  open: null,
  // Why there is nothing to show, or nothing new.
  trouble: null,
};

let listener = () => {};
let limit = LISTED_AT_ONCE;
let reading = Promise.resolve();
let held = {};

export const watch = (onchange) => (listener = onchange);

export const here = (path = "") => `conversations/${encodeURIComponent(store.id)}${path}`;

export function choose(id) {
  if (id && id !== store.id) Object.assign(store, { id, open: null });
  return refresh();
}

export const listOlder = () => ((limit += LISTED_AT_ONCE), refresh());

/** One at a time, so that an old answer never lands on a newer one. */
export const refresh = () => (reading = reading.then(read));

export async function follow() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (!document.hidden && (await get("stamp").catch(() => NaN)) !== store.stamp) await refresh();
  }
}

/** The open conversation's inspection, read once for each revision however many views want it. */
export function inspection() {
  const key = `${store.id} ${store.open.revision}`;
  if (held.key !== key) {
    held = { key, answer: get(here("/inspection")) };
    held.answer.catch(() => (held = {}));
  }
  return held.answer;
}

async function read() {
  try {
    ({
      stamp: store.stamp,
      conversations: store.conversations,
      has_older: store.hasOlder,
      config_problem: store.configProblem,
    } = await get("conversations", { limit }));
    const id = (store.id ||= store.conversations[0]?.id ?? "");
    const open = id ? await get(here()) : null;
    if (id !== store.id) return;
    Object.assign(store, { id: open?.id ?? id, open, trouble: null });
  } catch (trouble) {
    store.trouble = trouble;
    if (trouble.reason === "offline") store.stamp = null;
  }
  queueMicrotask(listener);
}
