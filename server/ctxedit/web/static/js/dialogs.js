// The changes that need typing or a second look.

import { get } from "./api.js";
import { apply, impact } from "./changes.js";
import { button, checkbox, complain, copy, dialog, field, note, refusalNote } from "./controls.js";
import { fill, h } from "./dom.js";
import { textInput } from "./forms.js";
import { here, store } from "./store.js";
import { t } from "./words.js";

// What was typed into a dialog that was then dismissed with Escape, until it is opened again.
const drafts = new Map();

/**
 * A form whose effect is previewed on each keystroke. `action()` gives null while it is incomplete.
 * A refusal leaves the form as it is. Resolves to whether the change was made.
 */
function changeDialog({
  title,
  fields,
  action,
  verb,
  version = store.open.version,
  wide,
  code,
  once = false,
  ready = () => true,
}) {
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
      await apply(action(), { version, once });
      element.close("done");
    } catch (error) {
      fill(refusal, refusalNote(error), error.reason === "stale" && note("info", t("dialog.kept")));
      // The preview now compares with what is there, so saving again is a choice made on that.
      version = store.open.version;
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

async function textDialog({ key, label, text = "", rows, above, below, action, ...options }) {
  const name = `${store.id} ${key}`;
  const draft = drafts.get(name);
  const area = h("textarea", {
    rows,
    class: options.code ? "code" : null,
    spellcheck: "false",
    value: text,
  });
  // A text area has no carriage returns, so its own reading of the text is what counts as unchanged.
  const untouched = area.value;
  if (draft?.text === text) area.value = draft.typed;
  area.setSelectionRange(0, 0);
  const typed = () =>
    /\r\n/.test(text) && !/(?<!\r)\n/.test(text) ? area.value.replaceAll("\n", "\r\n") : area.value;
  const ending = await changeDialog({
    fields: [above, field(label, area), below],
    action: () => (area.value === untouched ? null : action(typed())),
    ...options,
  });
  if (ending) drafts.delete(name);
  else drafts.set(name, { text, typed: area.value });
  return ending;
}

export async function editBlock(ref) {
  const block = await get(here(`/blocks/${ref}`)).catch(complain);
  if (!block) return;
  if (block.read_only) return complain({ reason: "protected", message: block.read_only });
  return textDialog({
    key: ref,
    title: t("edit.title", { ref }),
    label: t("edit.label"),
    text: block.text,
    version: block.version,
    rows: Math.min(16, 4 + block.text.split("\n").length + Math.floor(block.text.length / 120)),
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

export function confirmExclusion(refs, once) {
  return changeDialog({
    title: t("exclude.title"),
    verb: t("exclude.anyway"),
    once,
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
