// Above the tree: how it is shown, and the changes that concern all of it.

import { changeView } from "../changes.js";
import { button, menu, segmented } from "../controls.js";
import { clear, editDocument } from "../dialogs.js";
import { h } from "../dom.js";
import { t } from "../words.js";

const MODES = ["raw", "resolved", "both"];
const FILTERS = ["user", "ai", "answer", "reasoning", "tool"];

/** Its words give way to its icon when room is short. */
const tool = (name, run) =>
  button(t(name), run, {
    symbol: name,
    look: "quiet wordy",
    title: t(name),
    "aria-label": t(name),
  });

export function toolbar(view, search, { onchange, replace }) {
  const set = (values) => (Object.assign(view, values), onchange());

  function filter(name) {
    const onclick = ({ currentTarget }) => {
      const on = !view.kinds.includes(name);
      currentTarget.ariaPressed = on;
      set({ kinds: on ? [...view.kinds, name] : view.kinds.filter((other) => other !== name) });
    };
    return h(
      "button.chip.fine",
      { type: "button", "aria-pressed": view.kinds.includes(name), onclick },
      t(`filter.${name}`),
    );
  }

  const viewItems = () => [
    t("view.only"),
    {
      label: t("view.fold"),
      symbol: "up",
      run: () => set({ folded: new Set(view.outline.lines.map(({ turn }) => turn)) }),
    },
    { label: t("view.unfold"), symbol: "down", run: () => set({ folded: new Set() }) },
    { label: t("hide.all"), symbol: "hide", run: () => changeView("hide") },
    { label: t("hide.undo"), symbol: "undo", run: () => changeView("undo") },
    { label: t("hide.reset"), symbol: "view", run: () => changeView("unhide") },
  ];

  return h(
    ".toolbar.stack",
    h(
      ".toolbar-row.inline",
      search,
      h(
        ".tools.inline",
        tool("replace", replace),
        tool("document", editDocument),
        tool("clear", clear),
        menu(t("view"), viewItems, { symbol: "view" }),
      ),
    ),
    h(
      ".toolbar-row.inline",
      segmented(
        t("view.mode"),
        MODES.map((mode) => [mode, t(`view.${mode}`)]),
        view.mode,
        (mode) => set({ mode }),
      ),
      h(".chips", { role: "group", "aria-label": t("filters") }, FILTERS.map(filter)),
    ),
  );
}
