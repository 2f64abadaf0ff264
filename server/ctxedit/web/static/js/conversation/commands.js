// What can be done to some blocks. Buttons and keys both come here.

import { attempt, changeView, preview } from "../changes.js";
import { button, complain, toast } from "../controls.js";
import { confirmExclusion, editBlock, editSummary, summarise, switchOff } from "../dialogs.js";
import { here } from "../store.js";
import { t } from "../words.js";
import { isExcludable, isRestorable, rangesOf } from "./rows.js";

export const commandButton = ({ label, symbol, key, offered }, run, look) =>
  offered && button(label, run, { symbol, key, look });

export function edit(row) {
  if (row?.type === "block") editBlock(row.key);
  else if (row?.kind === "summary") editSummary(row.line.ref);
}

/** Each command has `run`, which resolves to something true if it changed anything. */
export function commandsFor(lines, view, { warned = false } = {}) {
  const refs = rangesOf(lines, view.outline.lines);
  const { version } = view.outline;
  const change = (action) => attempt({ refs, ...action }, { version, once: view.once && warned });
  // Instructions survive every clear, and so take no pin.
  const pinnable = lines.filter(({ kind }) => kind !== "standing");
  const isStanding = !pinnable.length;
  const pinned = pinnable.every((line) => line.pinned);
  const hidden = lines.every((line) => line.hidden);
  const edited = lines.filter(({ status }) => status === "edited").map(({ ref }) => ref);

  async function exclude() {
    if (isStanding) return switchOff(refs);
    if (warned) return change({ action: "exclude" });
    const found = await preview({ action: "exclude", refs }).catch(complain);
    if (!found) return false;
    const hasPin = lines.some((line) => line.pinned && isExcludable(line));
    if (!(hasPin || found.warnings.length)) return change({ action: "exclude" });
    return confirmExclusion(refs, t(hasPin ? "exclude.pinned" : "exclude.title"));
  }

  async function hide() {
    const to = here("/view");
    const done = await changeView(hidden ? "unhide" : "hide", refs);
    if (done && !hidden)
      toast(t("hide.done"), { label: t("hide.undo"), run: () => changeView("undo", null, to) });
    return done;
  }

  return {
    refs,
    exclude: {
      label: t(isStanding ? "standing.offAsk" : "exclude"),
      symbol: "exclude",
      key: "x",
      offered: lines.some(isExcludable),
      run: exclude,
    },
    restore: {
      label: t("restore"),
      symbol: "restore",
      key: "r",
      offered: lines.some(isRestorable),
      run: () => change({ action: "restore", keep_edits: true }),
    },
    original: {
      label: t("restore.original"),
      symbol: "restore",
      key: "E",
      offered: edited.length > 0,
      run: () => edited.length > 0 && change({ action: "restore", refs: edited }),
    },
    summarise: {
      label: t("summarise"),
      symbol: "summary",
      key: "S",
      offered: !isStanding,
      run: () => summarise(refs, view.once && warned),
    },
    pin: {
      label: t(pinned ? "unpin" : "pin"),
      symbol: "pin",
      key: "p",
      offered: !isStanding,
      run: () => change({ action: "pin", on: !pinned }),
    },
    hide: {
      label: t(hidden ? "unhide" : "hide"),
      symbol: hidden ? "view" : "hide",
      key: "h",
      offered: true,
      run: hide,
    },
  };
}
