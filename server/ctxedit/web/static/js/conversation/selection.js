// The bar that says what excluding the selection would do, and offers that and the rest.

import { impact } from "../changes.js";
import { checkbox, iconButton } from "../controls.js";
import { h, refill } from "../dom.js";
import { t } from "../words.js";
import { commandButton, commandsFor } from "./commands.js";

export function selectionBar(view, { run, deselect }) {
  const effects = impact({ lead: t("impact.ifExcluded") });
  const controls = h(".selection-controls.inline");
  const element = h(
    "section.selection",
    { hidden: true, "aria-label": t("selection") },
    effects.element,
    controls,
  );
  let shown;

  function update(lines) {
    element.hidden = !lines.length;
    if (!lines.length) return (view.once = shown = false);
    const commands = commandsFor(lines, view, { warned: true });
    const key = `${commands.refs} ${view.revision}`;
    if (key === shown) return;
    shown = key;
    const offer = (name, look) => commandButton(commands[name], () => run(commands[name]), look);
    effects.show(commands.exclude.offered ? { action: "exclude", refs: commands.refs } : null);
    refill(
      controls,
      iconButton(t("deselect"), deselect, "close", "Esc"),
      h("strong", t("selected", { n: lines.length })),
      checkbox(t("once"), view.once, (on) => (view.once = on)),
      h(
        ".tools.inline",
        offer("hide", "quiet bare"),
        offer("pin", "quiet bare"),
        offer("restore"),
        offer("original"),
        offer("summarise"),
        offer("exclude", "primary"),
      ),
    );
  }

  return { element, update };
}
