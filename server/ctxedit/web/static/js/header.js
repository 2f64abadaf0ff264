// The open conversation's name, how full its window is, and the way to each section.

import { address, newest } from "./api.js";
import { attempt } from "./changes.js";
import { badge, button, menu } from "./controls.js";
import { fill, h, refill } from "./dom.js";
import { link } from "./route.js";
import { SECTIONS } from "./sections/index.js";
import { here, inspection, store } from "./store.js";
import { ring, usedOfWindow } from "./usage.js";
import { estimate, t } from "./words.js";

export function header(onlist) {
  const element = h("header.top");
  const gauge = h("a.gauge.inline", { "data-key": "gauge" });
  const measure = newest(inspection);
  const lister = button(t("conversations"), onlist, {
    symbol: "list",
    look: "quiet bare lister",
    "aria-haspopup": "dialog",
  });
  let shown = {};

  function update(section) {
    const { open } = store;
    element.classList.toggle("vacant", !open);
    if (!open)
      return ((shown = {}), refill(element, h(".headline.inline", lister, h("h1", "ctxedit"))));
    if (shown.revision === open.revision && shown.id === open.id && shown.section === section)
      return;
    if (shown.id !== open.id) fill(gauge).hidden = true;
    shown = { ...open, section };
    gauge.href = link(open.id, "overview");
    refill(
      element,
      h(".headline.inline", lister, naming(open), gauge, tools(open)),
      tabs(open.id, section),
    );
  }

  function showUsage({ conversation, usage, saved_tokens }) {
    if (conversation !== store.id) return;
    const saved =
      saved_tokens > 0
        ? h("small.gain", t("usage.saved", { tokens: estimate(saved_tokens) }))
        : h("small", t("usage.next"));
    fill(gauge, ring(usage), h("span", h("strong", usedOfWindow(usage)), saved)).hidden = false;
  }

  return {
    element,
    update,
    measure: () => store.open && measure().then(showUsage, () => (gauge.hidden = true)),
  };
}

const naming = ({ id, title, model, effect, messages, branch, busy }) =>
  h(
    ".naming",
    h("h1", { title }, title || id),
    h(
      "p.fine",
      h(
        "span.effect",
        { "data-effect": effect, title: t(`effect.${effect}.why`) },
        t(`effect.${effect}`),
      ),
      // First, since a narrow screen cuts the line short.
      branch !== "main" && badge("edited", branch),
      busy && badge("accent", t("busy")),
      [model, t("messages", { n: messages })].map((text) => text && h("span", text)),
      h("span.ref", id),
    ),
  );

// Not `disabled`, since the last undo would then take the focus away.
const step = (action, key, disabled) =>
  button(t(action), () => disabled || attempt({ action }), {
    symbol: action,
    key,
    look: "quiet bare",
    "aria-disabled": disabled,
  });

const tools = ({ can_undo, can_redo }) =>
  h(
    ".tools.inline",
    step("undo", "u", !can_undo),
    step("redo", "U", !can_redo),
    menu(t("export"), exports, { symbol: "download" }),
  );

function exports() {
  const item = (resolved, format, name) => ({
    label: `${t(resolved ? "view.resolved" : "view.raw")} · ${name}`,
    symbol: "download",
    run: () =>
      h("a", { href: address(here("/export"), { format, resolved }), download: "" }).click(),
  });
  return [true, false].flatMap((resolved) => [
    item(resolved, "markdown", "Markdown"),
    item(resolved, "json", "JSON"),
  ]);
}

const tabs = (id, current) =>
  h(
    "nav.tabs.fine",
    { "aria-label": t("sections") },
    Object.keys(SECTIONS).map((name) =>
      h(
        "a",
        {
          href: link(id, name),
          "data-key": name,
          "aria-current": name === current ? "page" : null,
        },
        t(`section.${name}`),
      ),
    ),
  );
