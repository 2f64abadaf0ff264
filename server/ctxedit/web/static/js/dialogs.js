// The changes that need typing or a second look.

import { get } from "./api.js";
import { apply, impact } from "./changes.js";
import { checkbox, complain, copyButton, field, note, smallButton } from "./controls.js";
import { h } from "./dom.js";
import { drafts, dropPurgedDrafts } from "./drafts.js";
import { formDialog, textInput } from "./forms.js";
import { here, store } from "./store.js";
import { t } from "./words.js";

/**
 * A form whose effect is previewed on each keystroke. `action()` gives null while it is incomplete.
 * `seen()` gives the version that the user decided on, if that is not the one now open.
 * A refusal leaves the form as it is. Resolves to whether the change was made.
 */
function changeDialog({ action, seen, code, once = false, ready = () => true, ...form }) {
  const opened = store.open.version;
  let version = seen ?? (() => opened);
  const effects = impact({ differences: true, code });

  function explain({ reason }) {
    if (reason !== "stale") return null;
    // The preview now compares with what is there, so saving again is a choice made on that.
    const shown = store.open.version;
    version = () => shown;
    return note("info", t("dialog.kept"));
  }

  return formDialog({
    ...form,
    below: effects.element,
    option: checkbox(t("once"), once, (on) => (once = on)),
    check: () => (effects.show(action()), action() && ready()),
    submit: () => apply(action(), { version: version(), once }),
    explain,
  });
}

/** `merges`: the server merges the text with what has changed since, so no version is stale. */
async function textDialog({ key, label, text = "", rows, below, action, merges, ...options }) {
  const { id, purges } = store.open;
  const name = `${id} ${key}`;
  const fresh = { text, version: options.version ?? store.open.version };
  const draft = drafts.get(name);
  // Saving a draft of an older text is refused once, so that it reverts nothing unseen.
  let base = draft && draft.text !== text ? draft : fresh;
  const area = h("textarea", {
    rows,
    class: options.code ? "code" : null,
    spellcheck: "false",
    value: draft?.typed ?? text,
  });
  area.setSelectionRange(0, 0);
  // A text area has no carriage returns.
  const isUntouched = () => area.value === base.text.replace(/\r\n?/g, "\n");
  const typed = () =>
    /\r\n/.test(text) && !/(?<!\r)\n/.test(text) ? area.value.replaceAll("\n", "\r\n") : area.value;

  function discard() {
    drafts.delete(name);
    [base, area.value] = [fresh, text];
    resumed.remove();
    area.focus();
    area.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const resumed =
    draft &&
    h(
      ".aside.inline.fine",
      h("p", t(base === fresh ? "draft.resumed" : "draft.older")),
      smallButton(t("draft.discard"), discard),
    );
  const ending = await changeDialog({
    wide: true,
    verb: t("save"),
    ...options,
    fields: [resumed, field(label, area), below],
    action: () => (isUntouched() ? null : action(typed())),
    seen: () => (merges ? null : base.version),
  });
  if (ending !== undefined || isUntouched()) drafts.delete(name);
  else drafts.set(name, { ...base, id, purges, typed: area.value });
  dropPurgedDrafts(store.open);
  return ending;
}

export async function editBlock(ref) {
  const block = await get(here(`/blocks/${ref}`)).catch(complain);
  if (!block) return;
  if (block.read_only) return complain({ reason: "protected", message: block.read_only });
  const text = block.trimmed ? block.original : block.text;
  return textDialog({
    key: ref,
    title: t("edit.title", { ref }),
    label: t("edit.label"),
    text,
    version: block.version,
    rows: Math.min(16, 4 + text.split("\n").length + Math.floor(text.length / 120)),
    code: block.kind === "result",
    action: (text) => ({ action: "edit", ref, text }),
  });
}

export async function editDocument() {
  const found = await get(here("/document")).catch(complain);
  if (!found) return;
  return textDialog({
    key: "document",
    title: t("document"),
    label: t("document.label"),
    ...found,
    merges: true,
    rows: 20,
    code: true,
    action: (document) => ({ action: "rewrite", document }),
  });
}

const summaryDialog = (refs, options) =>
  textDialog({
    key: `summary ${refs}`,
    label: t("summary.label", { refs: refs.slice(0, 6).join(", ") + (refs.length > 6 ? "…" : "") }),
    action: (summary) => (summary.trim() ? { action: "exclude", refs, summary } : null),
    ...options,
  });

export function summarise(refs, once) {
  const request = t("summary.request", { refs: refs.join(", ") });
  const byModel = h("p", t("summary.byModel"), " ", h("q", request));
  const copy = copyButton(() => request);
  const below = h(".aside.inline.fine", byModel, copy);
  const [title, verb] = [t("summary.title"), t("summarise")];
  return summaryDialog(refs, { title, verb, rows: 6, wide: false, below, once });
}

/** `ref`: one of the blocks that the summary stands for. */
export async function editSummary(ref) {
  const block = await get(here(`/blocks/${ref}`)).catch(complain);
  if (!block?.summary_of) return;
  const { summary_of, summary: text, version } = block;
  return summaryDialog([summary_of], { title: t("summary.edit"), text, version, rows: 8 });
}

export function confirmExclusion(refs, title) {
  return changeDialog({
    title,
    verb: t("exclude.anyway"),
    action: () => ({ action: "exclude", refs }),
  });
}

export function switchOff(refs) {
  let agreed = false;
  const agreement = checkbox(t("standing.agree"), agreed, (on) => (agreed = on));
  return changeDialog({
    title: t("standing.title"),
    fields: [h("p", t("standing.explain")), note("lock", t("limits.permissions")), agreement],
    verb: t("standing.off"),
    ready: () => agreed,
    action: () => ({ action: "exclude", refs, standing: true }),
  });
}

export function findAndReplace({ text, kinds, refs }) {
  const [find, replace] = [text, ""].map((value) => textInput({ value }));
  const asked = { action: "replace", match_case: true, kinds, refs };
  const filters = kinds.map((kind) => t(`filter.${kind}`)).join(", ");
  return changeDialog({
    title: t("replace"),
    wide: true,
    fields: [
      h(".pair", field(t("replace.find"), find), field(t("replace.with"), replace)),
      h(
        ".options",
        checkbox(t("replace.case"), true, (on) => (asked.match_case = on)),
        refs.length > 0 &&
          checkbox(t("replace.selected"), true, (on) => (asked.refs = on ? refs : [])),
      ),
      filters && note("info", t("replace.filtered", { kinds: filters })),
    ],
    verb: t("replace.all"),
    action: () => (find.value ? { ...asked, find: find.value, replace: replace.value } : null),
  });
}

export function clear() {
  const turns = h("input", { type: "number", min: 0, max: 1e6, step: 1, value: 1 });
  return changeDialog({
    title: t("clear.title"),
    fields: [
      h("p", t("clear.explain")),
      field(t("clear.keep"), turns),
      note("lock", t("limits.permissions")),
    ],
    verb: t("clear.verb"),
    action: () =>
      turns.value && turns.validity.valid
        ? { action: "clear", keep_turns: turns.valueAsNumber }
        : null,
  });
}
