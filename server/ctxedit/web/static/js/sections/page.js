// What the sections that are read from top to bottom have in common.

import { refusalNote } from "../controls.js";
import { h, refill } from "../dom.js";
import { icon } from "../icons.js";
import { link } from "../route.js";
import { store } from "../store.js";
import { estimate, t } from "../words.js";

// A redraw waits for the pointer: a button that is replaced while it is pressed gets no click.
let released = Promise.resolve();
addEventListener("pointerdown", ({ button }) => {
  if (button !== 0) return;
  released = new Promise((resolve) => {
    const done = new AbortController();
    const release = () => (done.abort(), setTimeout(resolve));
    // A list of options or a menu may take the pointer, and never report its release.
    for (const type of ["pointerup", "pointercancel", "blur", "change", "contextmenu"])
      addEventListener(type, release, { signal: done.signal });
  });
});

/** A section that draws what `read` gives. What is unfolded, and the scroll position, survive that. */
export function page(read, draw) {
  const content = h(".page.stack");
  const element = h(
    ".scroller",
    { tabindex: 0, role: "region", "aria-label": t("content") },
    content,
  );
  let [newest, drawn, isDue] = [null, null, true];

  function redraw(children) {
    const unfolded = new Set(
      [...content.querySelectorAll("details[open] > summary")].map(({ dataset }) => dataset.key),
    );
    const top = element.scrollTop;
    refill(content, children);
    for (const summary of content.querySelectorAll("summary"))
      if (unfolded.has(summary.dataset.key)) summary.click();
    element.scrollTop = top;
  }

  function show(found) {
    const text = JSON.stringify(found);
    if (isDue || text !== drawn) redraw(draw(found));
    [drawn, isDue] = [text, false];
  }

  /** Redraws only if there is news. A call that a newer one overtakes ends when that does. */
  function recheck() {
    const ifNewest = (run) => (value) => (mine === newest ? run(value) : newest);
    const fail = (refusal) => ((isDue = true), redraw(refusalNote(refusal)));
    const mine = read()
      .finally(() => released)
      .then(ifNewest(show), ifNewest(fail));
    return (newest = mine);
  }

  return { element, recheck, update: () => ((isDue = true), recheck()) };
}

export const card = (title, about, ...content) =>
  h("section.card", h(".card-head", h("h2", title), about && h("p.fine", about)), content);

export const cardTools = (...content) => h(".card-tools.inline", content);

export const nothing = (text = t("nothing")) => h("p.nothing.fine", text);

/** `body()` is built when it is first unfolded. */
export function fold(key, title, extras, body) {
  const onclick = () => element.children.length === 1 && element.append(h(".folded", body()));
  const element = h(
    "details",
    h("summary", { "data-key": key, onclick }, icon("down"), h("span.title", title), extras),
  );
  return element;
}

export const size = (tokens) => h("span.size", tokens ? estimate(tokens) : "");

export const blockHref = (ref) => link(store.id, "conversation", { ref });

export const blockLink = (ref, ...content) =>
  h("a.line", { href: blockHref(ref), "data-key": ref }, h("span.ref", ref), content);
