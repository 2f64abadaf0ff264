// Setting a model's window, which the server writes to config.toml.

import { post } from "./api.js";
import { button, dialog, field, note, refusalNote, toast } from "./controls.js";
import { fill, h } from "./dom.js";
import { here, refresh } from "./store.js";
import { t } from "./words.js";

/**
 * @param {string} model
 * @param {number | null} current
 */
export function askWindow(model, current) {
  const path = here("/window");
  const size = h("input", { type: "text", value: current ?? "", placeholder: "200K" });
  const refusal = h("div");

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      const saved = await post(path, { model, size: size.value });
      element.close();
      toast(t("window.saved", { model, size: saved.window }));
      await refresh();
    } catch (error) {
      fill(refusal, refusalNote(error));
    }
  }

  const element = dialog(
    t("window.title"),
    h(
      "form",
      { onsubmit },
      h(
        ".dialog-body",
        field(t("window.size", { model }), size),
        note("info", t("window.about")),
        refusal,
      ),
      h(
        ".dialog-foot",
        button(t("cancel"), () => element.close()),
        h("button.button.primary", { type: "submit" }, t("window.save")),
      ),
    ),
  );
  size.select();
}
