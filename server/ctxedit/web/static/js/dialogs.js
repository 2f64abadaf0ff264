// The changes that need typing or a second look.

import { get } from "./api.js";
import { apply, impact } from "./changes.js";
import { button, checkbox, complain, copy, dialog, field, note, refusalNote } from "./controls.js";
import { fill, h } from "./dom.js";
import { drafts } from "./drafts.js";
import { textInput } from "./forms.js";
import { here, store } from "./store.js";
import { t } from "./words.js";

/**
 * A form whose effect is previewed on each keystroke. `action()` gives null while it is incomplete.
 * `seen()` gives the version that the user decided on, if that is not the one now open.
 * A refusal leaves the form as it is. Resolves to whether the change was made.
 */
function changeDialog({
  title,
  fields,
  action,
  verb,
  seen,
  wide,
  code,
  once = false,
  ready = () => true,
}) {
  const opened = store.open.version;
  let version = seen ?? (() => opened);
  const effects = impact({ differences: true, code });
  const refusal = h("div");
  const submit = button(verb, null, { type: "submit", look: "primary", key: "Ctrl+Enter" });
  const oninput = () => {
    effects.show(action());
    submit.disabled = !action() || !ready();
  };

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.disabled) return;
    submit.disabled = true;
    try {
      await apply(action(), { version: version(), once });
      element.close("done");
    } catch (error) {
      fill(refusal, refusalNote(error), error.reason === "stale" && note("info", t("dialog.kept")));
      // The preview now compares with what is there, so saving again is a choice made on that.
      const shown = store.open.version;
      if (error.reason === "stale") version = () => shown;
      oninput();
    }
  }

  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && onsubmit(event);
  const form = h(
    "form",
    { oninput, onsubmit, onkeydown },
    h(".dialog-body", fields, refusal, effects.element),
    h(
      ".dialog-foot",
      checkbox(t("once"), once, (on) => (once = on)),
      button(t("cancel"), () => element.close("cancelled")),
      submit,
    ),
  );
  const element = dialog(title, form, { wide });
  oninput();
  (form.querySelector(".dialog-body :is(textarea, input)") ?? submit).focus();
  return new Promise((resolve) =>
    element.addEventListener("close", () => resolve(element.returnValue)),
  );
}

/** `merges`: the server merges the text with what has changed since, so no version is stale. */
async function textDialog({ key, label, text = "", rows, below, action, merges, ...options }) {
  const name = `${store.id} ${key}`;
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
      ".aside",
      h("p", t(base === fresh ? "draft.resumed" : "draft.older")),
      button(t("draft.discard"), discard, { look: "small" }),
    );
  const ending = await changeDialog({
    ...options,
    fields: [resumed, field(label, area), below],
    action: () => (isUntouched() ? null : action(typed())),
    seen: () => (merges ? null : base.version),
  });
  if (ending || isUntouched()) drafts.delete(name);
  else drafts.set(name, { ...base, typed: area.value });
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
    wide: true,
    verb: t("save"),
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
    wide: true,
    verb: t("save"),
    action: (document) => ({ action: "rewrite", document }),
  });
}

export function summarise(refs, once) {
  const request = t("summary.request", { refs: refs.join(", ") });
  return textDialog({
    key: `summary ${refs}`,
    title: t("summary.title"),
    label: t("summary.label", { refs: refs.slice(0, 6).join(", ") + (refs.length > 6 ? "…" : "") }),
    rows: 6,
    below: h(
      ".aside",
      h("p", t("summary.byModel"), " ", h("q", request)),
      button(t("copy"), () => copy(request), { symbol: "copy", look: "small" }),
    ),
    verb: t("summarise"),
    once,
    action: (summary) => (summary.trim() ? { action: "exclude", refs, summary } : null),
  });
}

/** `ref`: one of the blocks that the summary stands for. */
export async function editSummary(ref) {
  const block = await get(here(`/blocks/${ref}`)).catch(complain);
  if (!block?.summary_of) return;
  const refs = [block.summary_of];
  return textDialog({
    key: `summary ${refs}`,
    title: t("summary.edit"),
    label: t("summary.label", { refs: block.summary_of }),
    text: block.summary,
    version: block.version,
    rows: 8,
    wide: true,
    verb: t("save"),
    action: (summary) => (summary.trim() ? { action: "exclude", refs, summary } : null),
  });
}

export function confirmExclusion(refs, title) {
  return changeDialog({
    title,
    verb: t("exclude.anyway"),
    action: () => ({ action: "exclude", refs }),
  });
}

export function switchOff(refs) {
  const agreed = h("input", { type: "checkbox" });
  const agreement = h("label.option", agreed, t("standing.agree"));
  return changeDialog({
    title: t("standing.title"),
    fields: [h("p", t("standing.explain")), note("lock", t("limits.permissions")), agreement],
    verb: t("standing.off"),
    ready: () => agreed.checked,
    action: () => ({ action: "exclude", refs, standing: true }),
  });
}

export function findAndReplace({ text, kinds, refs }) {
  const [find, replace] = [text, ""].map((value) => textInput({ value }));
  const [matchCase, selected] = [true, refs.length > 0].map((checked) =>
    h("input", { type: "checkbox", checked }),
  );
  return changeDialog({
    title: t("replace"),
    wide: true,
    fields: [
      h(".pair", field(t("replace.find"), find), field(t("replace.with"), replace)),
      h(
        ".options",
        h("label.option", matchCase, t("replace.case")),
        refs.length > 0 && h("label.option", selected, t("replace.selected")),
      ),
      kinds.length > 0 &&
        note(
          "info",
          t("replace.filtered", { kinds: kinds.map((kind) => t(`filter.${kind}`)).join(", ") }),
        ),
    ],
    verb: t("replace.all"),
    action: () =>
      find.value
        ? {
            action: "replace",
            find: find.value,
            replace: replace.value,
            match_case: matchCase.checked,
            kinds,
            refs: selected.checked ? refs : [],
          }
        : null,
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
