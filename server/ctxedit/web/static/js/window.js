// Setting a model's window, which the server writes to config.toml.

import { post } from "./api.js";
import { field, note, toast } from "./controls.js";
import { formDialog, textInput } from "./forms.js";
import { here, refresh } from "./store.js";
import { t } from "./words.js";

/**
 * @param {string} model
 * @param {number | null} current
 */
export function askWindow(model, current) {
  const path = here("/window");
  const size = textInput({ value: current ?? "", placeholder: "200K" });
  formDialog({
    title: t("window.title"),
    fields: [field(t("window.size", { model }), size), note("info", t("window.about"))],
    verb: t("save"),
    async submit() {
      const saved = await post(path, { model, size: size.value });
      toast(t("window.saved", { model, size: saved.window }));
      refresh();
    },
  });
  size.select();
}
