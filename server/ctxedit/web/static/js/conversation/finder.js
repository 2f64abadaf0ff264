// Search in the open conversation, with its count, its scope and the way from match to match.

import { get, newest } from "../api.js";
import { button, complain } from "../controls.js";
import { fill, h } from "../dom.js";
import { searchEverywhere } from "../everywhere.js";
import { icon } from "../icons.js";
import { link } from "../route.js";
import { here, store } from "../store.js";
import { t } from "../words.js";
import { isSent, rowsOf } from "./rows.js";

const prepare = () => get(here("/search")).catch(() => {});

export function finder(view, { onfound, onvisit, onleave }) {
  const SCOPES = {
    all: () => true,
    sent: ({ sent }) => sent,
    removed: ({ sent }) => !sent,
    selection: ({ lines }) => lines.every(({ ref }) => view.selected.has(ref)),
  };
  const input = h("input", {
    type: "search",
    "aria-label": t("search"),
    placeholder: t("search.here"),
    spellcheck: "false",
    value: view.query,
    onfocus: prepare,
    oninput: () => search(true),
    onkeydown,
  });
  const scope = h(
    "select",
    { "aria-label": t("search.scope"), onchange },
    [...Object.keys(SCOPES), "everywhere"].map((name) =>
      h("option", { value: name }, t(`scope.${name}`)),
    ),
  );
  const count = h("output", { "aria-label": t("search.count") });
  const arrow = (label, symbol, key, by) =>
    button(label, () => step(by), { symbol, key, look: "small quiet bare", repeats: true });
  const arrows = [
    arrow(t("search.previous"), "up", "N", -1),
    arrow(t("search.next"), "down", "n", 1),
  ];
  const system = h(
    ".strip.inline.fine",
    { hidden: true },
    icon("info"),
    h("a", { href: link(store.id, "instructions") }, t("search.systemHolds")),
  );
  const extras = h(".finder-extras", { hidden: true }, count, arrows, scope);
  const element = h(".finder-box.inline", { role: "search" }, icon("search"), input, extras);
  const ask = newest(async (q) =>
    q.trim() ? get(here("/search"), { q, kind: view.kinds }) : null,
  );
  let [answer, refs, place, owesJump] = [null, [], -1, false];

  /** `toFirst`: go to a match, even if a later search overtakes this one. */
  async function search(toFirst) {
    owesJump ||= toFirst;
    view.query = input.value;
    answer = await ask(input.value).catch(complain);
    const jump = owesJump;
    owesJump = false;
    tally(jump);
    if (!jump || !refs.length) onfound();
    step(jump && place < 0 ? 1 : 0, jump);
  }

  /** Narrows the server's answer to the scope, and to the rows of this view. */
  function tally(jump = false) {
    const [hits, originals] = [new Set(answer?.refs), new Set(answer?.originals)];
    const [before, isInScope] = [refs[place], SCOPES[scope.value]];
    const isHit = ({ key, type, line, lines }) => {
      if (!hits.has(key)) return false;
      const sent = type === "note" || (isSent(line) && !originals.has(key));
      return (sent || view.mode !== "resolved") && isInScope({ sent, lines });
    };
    const rows = hits.size ? rowsOf(view.outline, { ...view, folded: new Set() }) : [];
    refs = rows.filter(isHit).map(({ key }) => key);
    view.found = answer ? { ...answer, refs: new Set(refs) } : null;
    place = Math.max(refs.indexOf(view.cursor), jump ? -1 : refs.indexOf(before));
    system.hidden = !(answer?.in_system && ["all", "sent"].includes(scope.value));
  }

  /** The selection has changed, or may have. Returns whether the matches have. */
  function reselect() {
    if (scope.value !== "selection") return false;
    const before = String(refs);
    tally();
    step(0, false);
    return before !== String(refs);
  }

  function step(by, visit = true) {
    if (refs.length && by)
      place = (Math.max(place, by < 0 ? 0 : -1) + by + refs.length) % refs.length;
    extras.hidden = !view.found;
    const word = place < 0 ? "search.matches" : "search.place";
    fill(count, t(word, { place: place + 1, n: refs.length }));
    if (visit && place >= 0) onvisit(refs[place]);
  }

  function onchange() {
    if (scope.value !== "everywhere") return search(true);
    scope.value = "all";
    searchEverywhere(input.value, view.kinds);
  }

  function onkeydown(event) {
    // While Chinese is being composed, Enter and Escape belong to the input method.
    if (event.isComposing) return;
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    else if (event.key === "Escape" || event.key === "ArrowDown") onleave();
    else return;
    event.preventDefault();
  }

  return {
    element,
    system,
    step,
    reselect,
    refresh: () => (view.found || input.value) && search(false),
    focus: () => (input.focus(), input.select()),
    set: (text) => ((input.value = text), search(true)),
  };
}
