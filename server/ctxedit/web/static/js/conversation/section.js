// The conversation as a tree, with all that edits it. This file holds the state and wires the parts.

import { get, newest } from "../api.js";
import { changeView } from "../changes.js";
import { button, complain } from "../controls.js";
import { clear, editDocument, findAndReplace } from "../dialogs.js";
import { h, refill } from "../dom.js";
import { icon } from "../icons.js";
import { link, route } from "../route.js";
import { here, store } from "../store.js";
import { t } from "../words.js";
import { commandsFor, edit } from "./commands.js";
import { detailPane } from "./detail.js";
import { finder } from "./finder.js";
import { rangesOf, rowsOf } from "./rows.js";
import { selectionBar } from "./selection.js";
import { toolbar } from "./toolbar.js";
import { tree } from "./tree.js";

// A long conversation shows its newest messages while the rest is on its way.
const FIRST_MESSAGES = 200;
// By conversation, so that a visit to another section loses nothing.
const views = new Map();

const freshView = () => ({
  mode: "raw",
  kinds: [],
  folded: new Set(),
  showHidden: false,
  selected: new Set(),
  cursor: null,
  query: "",
  found: null,
  once: false,
});

export function conversation() {
  if (!views.has(store.id)) views.set(store.id, freshView());
  const view = Object.assign(views.get(store.id), { outline: { lines: [], filters: {} } });
  const chosen = () =>
    view.selected.size ? view.outline.lines.filter(({ ref }) => view.selected.has(ref)) : [];
  const read = newest((query) => get(here("/outline"), query));
  let isOpen = true;

  const rows = tree(view, {
    onmove,
    onfold,
    onopen: (row) => (row.type === "turn" ? onfold(row.number, !row.folded) : edit(row)),
  });
  const bar = selectionBar(view, {
    run: runOnSelection,
    deselect: () => (rows.selectAll(false), rows.element.focus()),
  });
  const detail = detailPane(view);
  const search = finder(view, {
    onfound: rows.changed,
    onvisit: visit,
    onleave: () => rows.element.focus(),
  });
  const [queued, hiding, columns, nothing] = [
    h(".strip.inline.fine", { hidden: true }, icon("info"), h("span", t("status.leaving.all"))),
    h(".hiding.strip.inline.fine", { hidden: true }),
    h(".column-heads.tiny", { "aria-hidden": true }),
    h("p.hint", { hidden: true }, t("view.empty")),
  ];
  const newer = button(t("newer"), () => rows.moveTo(rows.last().key), {
    symbol: "down",
    look: "primary small newer",
    hidden: true,
  });
  const top = toolbar(view, search.element, { onchange: narrow, replace });
  const element = h(
    ".conversation",
    top,
    h(
      ".outline",
      search.system,
      queued,
      hiding,
      columns,
      rows.element,
      nothing,
      newer,
      bar.element,
    ),
    detail.element,
  );
  rows.element.addEventListener("scroll", () => rows.seesEnd() && (newer.hidden = true));

  async function update() {
    try {
      if (!view.outline.lines.length) await begin();
      else show(await read());
      if (isOpen) search.refresh();
    } catch (refusal) {
      complain(refusal);
    }
  }

  async function begin() {
    const wanted = route().ref ?? view.cursor ?? view.selected.size;
    show(await read(wanted ? {} : { last: FIRST_MESSAGES }));
    if (!isOpen) return;
    rows.moveTo(view.cursor ?? rows.last()?.key, { centre: true });
    if (document.activeElement === document.body) rows.element.focus();
    arrive();
    if (!view.outline.whole) show(await read());
  }

  function show(outline) {
    if (!isOpen) return;
    const hasGrown = outline.lines.at(-1)?.message > view.outline.lines.at(-1)?.message;
    keepSelection(outline);
    Object.assign(view, { outline, revision: `${outline.version} ${store.open?.revision}` });
    redraw();
    if (hasGrown && !rows.seesEnd()) newer.hidden = false;
  }

  /** After a rewind in the host, a reference names another block, which the user never chose. */
  function keepSelection({ lines }) {
    const identity = ({ ref, kind, original, excerpt }) => `${ref} ${kind} ${original ?? excerpt}`;
    const before = new Set(chosen().map(identity));
    if (before.size)
      view.selected = new Set(
        lines.filter((line) => before.has(identity(line))).map(({ ref }) => ref),
      );
  }

  /** Other rows are shown now. One that is not must not stay ticked, to be changed unseen. */
  function narrow() {
    const shown = rowsOf(view.outline, view).flatMap((row) =>
      row.type === "turn" || row.kind === "summary" ? row.lines : [],
    );
    view.selected = new Set(shown.map(({ ref }) => ref).filter((ref) => view.selected.has(ref)));
    redraw();
    search.refresh();
  }

  function redraw() {
    const fresh = rowsOf(view.outline, view);
    const hidden = view.outline.lines.filter((line) => line.hidden).length;
    const toggle = () => ((view.showHidden = !view.showHidden), narrow());
    element.dataset.mode = view.mode;
    queued.hidden = !view.outline.lines.some((line) => line.leaving);
    nothing.hidden = fresh.length > 0;
    refill(
      hiding,
      icon("hide"),
      h("span", t("hide.count", { n: hidden })),
      h(
        ".tools.inline",
        button(t(view.showHidden ? "hide.conceal" : "hide.reveal"), toggle, {
          look: "small quiet",
          "data-key": "reveal",
        }),
        button(t("hide.reset"), () => changeView("unhide"), { look: "small quiet" }),
      ),
    ).hidden = !hidden;
    refill(columns, h("span", t("view.raw.about")), h("span", t("view.resolved.about"))).hidden =
      view.mode !== "both";
    rows.setRows(fresh);
  }

  function onmove() {
    element.classList.toggle("selecting", view.selected.size > 0);
    bar.update(chosen());
    detail.update(rows.current());
    if (search.reselect()) rows.repaint();
  }

  function onfold(turn, folded) {
    view.folded[folded ? "add" : "delete"](turn);
    redraw();
  }

  function visit(ref) {
    const line = view.outline.lines.find((line) => [line.ref, `s${line.ref}`].includes(ref));
    if (line && view.folded.has(line.turn)) onfold(line.turn, false);
    rows.moveTo(ref, { centre: true });
  }

  /** Follows a link to a block, whatever the view was leaving out. */
  function arrive() {
    const { ref, q } = route();
    if (!ref) return;
    history.replaceState(null, "", link(store.id, "conversation"));
    if (view.outline.lines.some((line) => line.ref === ref && line.hidden))
      ((view.showHidden = true), redraw());
    visit(ref);
    if (q) search.set(q);
  }

  async function runOnSelection(command) {
    if (await command.run()) (rows.selectAll(false), rows.element.focus());
  }

  function replace() {
    findAndReplace({
      text: view.query,
      kinds: view.kinds,
      refs: rangesOf(chosen(), view.outline.lines),
    });
  }

  const command = (name) => () => {
    if (view.selected.size)
      return runOnSelection(commandsFor(chosen(), view, { warned: true })[name]);
    const row = rows.current();
    if (row) commandsFor(row.all ?? row.lines, view)[name].run();
  };

  const keys = {
    x: command("exclude"),
    r: command("restore"),
    E: command("original"),
    e: () => edit(rows.current()),
    S: command("summarise"),
    p: command("pin"),
    h: command("hide"),
    H: () => changeView("hide"),
    z: () => changeView("undo"),
    R: () => changeView("unhide"),
    F: replace,
    D: editDocument,
    c: clear,
    a: () => rows.selectAll(true),
    Escape: () => (view.selected.size ? rows.selectAll(false) : search.set("")),
    s: search.focus,
    "/": search.focus,
    n: () => search.step(1),
    N: () => search.step(-1),
  };

  return { element, update, arrive, keys, leave: () => ((isOpen = false), rows.stop()) };
}
