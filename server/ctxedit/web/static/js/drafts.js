// Typed text that is not saved yet. The browser asks before a reload would lose any.
//
// It is held in memory alone, since it may be the very text that the user is redacting.

/**
 * What was typed into a dialog that was then dismissed with Escape, until it is opened again.
 * `text` and `version` are what the typing began from.
 * @type {Map<string, { text: string, typed: string, version: string }>}
 */
export const drafts = new Map();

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
