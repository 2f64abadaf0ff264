// Typed text that is not saved yet. The browser asks before a reload would lose any.
//
// It is held in memory alone, since it may be the very text that the user is redacting.

/**
 * What was typed into a dialog that was then dismissed with Escape, until it is opened again.
 * `text` and `version` are what the typing began from, in the conversation `id`.
 * @type {Map<string, { id: string, purges: number, text: string, typed: string, version: string }>}
 */
export const drafts = new Map();

/**
 * A draft holds the conversation's text, so a purge takes it too.
 * @param {{ id: string, purges: number } | null} open
 */
export function dropPurgedDrafts(open) {
  for (const [name, { id, purges }] of drafts)
    if (id === open?.id && purges !== open.purges) drafts.delete(name);
}

/**
 * The fields that have been typed in, each with what it held before.
 * @type {WeakMap<Element, string>}
 */
const untouched = new WeakMap();

const FIELDS = "textarea, dialog input[type=text]";

/** @param {Element} field */
const valueOf = (field) => /** @type {HTMLTextAreaElement} */ (field).value;

addEventListener("beforeinput", ({ target }) => {
  if (target instanceof Element && target.matches(FIELDS) && !untouched.has(target))
    untouched.set(target, valueOf(target));
});

addEventListener("beforeunload", (event) => {
  const isTypedIn = (/** @type {Element} */ field) =>
    untouched.has(field) && untouched.get(field) !== valueOf(field);
  if (drafts.size || [...document.querySelectorAll(FIELDS)].some(isTypedIn)) event.preventDefault();
});
