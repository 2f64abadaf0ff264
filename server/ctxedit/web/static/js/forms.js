// A dialog with a few fields.

import { button, dialog, refusalNote } from "./controls.js";
import { fill, h } from "./dom.js";
import { t } from "./words.js";

// What `submit` gives to leave its form open.
export const STAY = Symbol();

export const textInput = (attributes = {}) =>
  h("input", { type: "text", spellcheck: "false", ...attributes });

/**
 * `submit()` may throw a refusal, which leaves the form as it is. `check()` runs on each keystroke,
 * and says whether the form can be sent. `below` comes last in the body, and `option` first in the
 * foot. `explain(refusal)` adds to what a refusal says.
 * Resolves to true once it is sent, to false after Cancel, and to undefined after Escape.
 */
export function formDialog({ title, fields, verb, submit, wide = false, ...extras }) {
  const { check, below, option, explain } = extras;
  const refusal = h("div");
  const confirm = button(verb, null, { type: "submit", look: "primary", key: "Ctrl+Enter" });
  const cancel = button(t("cancel"), () => element.close("cancelled"));
  const oninput = () => check && (confirm.disabled = !check());

  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      if ((await submit()) !== STAY) return element.close("sent");
    } catch (error) {
      fill(refusal, refusalNote(error), explain?.(error));
    }
    confirm.disabled = false;
    oninput();
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  }

  const body = h(".dialog-body.stack", fields, refusal, below);
  const foot = h(".dialog-foot.inline", option, cancel, confirm);
  const form = h("form", { oninput, onsubmit, onkeydown }, body, foot);
  const element = dialog(title, form, { wide });
  oninput();
  // With nothing to fill in, Enter confirms only what the form has shown a preview of.
  (body.querySelector("input, textarea") ?? (check ? confirm : cancel)).focus();
  const endings = { sent: true, cancelled: false };
  return new Promise((resolve) => (element.onclose = () => resolve(endings[element.returnValue])));
}

export const confirmDeletion = (name, submit) =>
  formDialog({
    title: t("branches.deleteNamed", { name }),
    fields: h("p", t("branches.forGood")),
    verb: t("branches.delete"),
    submit,
  });
