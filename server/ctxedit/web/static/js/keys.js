// The keyboard. Letters mean the same as in the terminal UI.

import { attempt } from "./changes.js";
import { dialog, note } from "./controls.js";
import { h } from "./dom.js";
import { searchEverywhere } from "./everywhere.js";
import { link } from "./route.js";
import { SECTIONS } from "./sections/index.js";
import { store } from "./store.js";
import { t } from "./words.js";

const HELP = {
  "keys.moving": [
    ["↑ ↓", "keys.move"],
    ["← →", "keys.fold"],
    ["Space", "keys.select"],
    ["Shift+↑ Shift+↓", "keys.range"],
    ["m", "keys.message"],
    ["a", "keys.all"],
    ["Esc", "deselect"],
    ["1–9", "keys.section"],
  ],
  "keys.changing": [
    ["x", "exclude"],
    ["r", "restore"],
    ["E", "restore.original"],
    ["e Enter", "edit"],
    ["S", "summarise"],
    ["p", "keys.pin"],
    ["F", "replace"],
    ["D", "document"],
    ["c", "clear.verb"],
    ["u U", "keys.undo"],
  ],
  "keys.looking": [
    ["s /", "search.here"],
    ["n N", "keys.next"],
    ["Ctrl+K", "keys.everywhere"],
    ["h", "hide"],
    ["H", "hide.all"],
    ["z", "hide.undo"],
    ["R", "hide.reset"],
    ["?", "help"],
  ],
};

/** `section()` is the open one. Its `keys` come before those of the page. */
export function listenToKeys(section) {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (
      event.defaultPrevented ||
      event.altKey ||
      isTyping ||
      document.querySelector("dialog[open]")
    )
      return;
    const name =
      event.ctrlKey || event.metaKey
        ? `Mod+${event.shiftKey ? "Shift+" : ""}${event.key.toLowerCase()}`
        : event.key;
    const run = section()?.keys?.[name] ?? pageKeys()[name];
    if (!run) return;
    event.preventDefault();
    run();
  });
}

function pageKeys() {
  const always = { "?": showHelp, "Mod+k": () => searchEverywhere() };
  if (!store.open) return always;
  const [undo, redo] = ["undo", "redo"].map((action) => () => attempt({ action }));
  const sections = Object.keys(SECTIONS).map((name, index) => [
    index + 1,
    () => (location.hash = link(store.id, name)),
  ]);
  return {
    ...always,
    ...Object.fromEntries(sections),
    u: undo,
    U: redo,
    "Mod+z": undo,
    "Mod+Shift+z": redo,
  };
}

export function showHelp() {
  const line = ([keys, name]) =>
    h(
      "div.inline",
      h("dt", t(name)),
      h(
        "dd",
        keys.split(" ").map((key) => h("kbd", key)),
      ),
    );
  const groups = Object.entries(HELP).map(([title, lines]) =>
    h("section", h("h3", t(title)), h("dl", lines.map(line))),
  );
  const limits = [
    note("hide", t("limits.hiding")),
    note("lock", t("limits.permissions")),
    note("info", t("limits.kept")),
  ];
  const body = h(".dialog-body.stack", { tabindex: 0 }, h(".keys", groups), limits);
  dialog(t("help"), body, { wide: true });
}
