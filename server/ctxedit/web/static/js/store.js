// What the page knows, kept in step with the server.

import { get } from "./api.js";

const POLL_MILLISECONDS = 500;

export const store = {
  conversations: [],
  // The open conversation's id, and all that the header shows of it.
  id: "",
  open: null,
  // Why there is nothing to show, or nothing new.
  trouble: null,
};

let listener = () => {};
let stamp = null;
let reading = Promise.resolve();

export const watch = (onchange) => (listener = onchange);

export const here = (path = "") => `conversations/${encodeURIComponent(store.id)}${path}`;

export function choose(id) {
  if (id && id !== store.id) Object.assign(store, { id, open: null });
  return refresh();
}

/** One at a time, so that an old answer never lands on a newer one. */
export const refresh = () => (reading = reading.then(read));

export async function follow() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (!document.hidden && (await get("stamp").catch(() => NaN)) !== stamp) await refresh();
  }
}

async function read() {
  try {
    ({ stamp, conversations: store.conversations } = await get("conversations"));
    const id = (store.id ||= store.conversations[0]?.id ?? "");
    const open = id ? await get(here()) : null;
    if (id !== store.id) return;
    Object.assign(store, { id: open?.id ?? id, open, trouble: null });
  } catch (trouble) {
    store.trouble = trouble;
    if (trouble.reason === "offline") stamp = null;
  }
  queueMicrotask(listener);
}
