// The list of conversations, and the page's settings.

import { button, iconButton, menu, modal } from "./controls.js";
import { h, refill } from "./dom.js";
import { searchEverywhere } from "./everywhere.js";
import { showHelp } from "./keys.js";
import { applyTheme, prefer, preference } from "./preferences.js";
import { link, route } from "./route.js";
import { listOlder, store } from "./store.js";
import { ago, language, LANGUAGES, t } from "./words.js";

export function sidebar(onlanguage) {
  const list = h("ul");
  const languages = () =>
    Object.entries(LANGUAGES).map(([code, label]) => ({
      label,
      checked: code === language(),
      run: () => (prefer("language", code), onlanguage()),
    }));
  const themes = () =>
    ["system", "light", "dark"].map((name) => ({
      label: t(`theme.${name}`),
      checked: name === (preference("theme") ?? "system"),
      run: () => (prefer("theme", name), applyTheme()),
    }));
  const element = h(
    "aside.sidebar",
    { "aria-label": t("conversations") },
    h(
      ".brand.inline",
      h("img", { src: "icon.svg", alt: "" }),
      h("strong", "ctxedit"),
      h("span.tiny", t("product")),
    ),
    button(t("everywhere"), () => searchEverywhere(), {
      symbol: "search",
      key: "Ctrl+K",
      look: "finder",
    }),
    h(
      "nav",
      { "aria-label": t("conversations"), tabindex: -1 },
      h("h2.tiny", t("conversations")),
      list,
    ),
    h(
      ".settings",
      menu(LANGUAGES[language()], languages, { symbol: "language", look: "quiet" }),
      menu(t("theme"), themes, { symbol: "theme" }),
      iconButton(t("help"), showHelp, "help", "?"),
    ),
  );

  let order = [];
  function update() {
    // The list is not sorted anew under the pointer, or a click would land on another conversation.
    const held = list.matches(":hover") ? order : [];
    const place = ({ id }) => (held.includes(id) ? held.indexOf(id) : held.length);
    const sorted = store.conversations.toSorted((a, b) => place(a) - place(b));
    order = sorted.map(({ id }) => id);
    const older = button(t("conversations.older"), listOlder, { look: "small quiet" });
    refill(list, sorted.map(item), store.hasOlder && h("li.older", older));
  }

  /** On a narrow screen the list is a dialog, which gives it Esc, Tab and the focus. */
  function openDrawer() {
    const onclick = ({ target }) => (target === drawer || target.closest("a")) && drawer.close();
    const onclose = () => document.querySelector("main").before(element);
    const drawer = modal(
      { class: "drawer", "aria-label": t("conversations"), onclick, onclose },
      element,
    );
    list.querySelector("[aria-current]")?.focus();
  }

  return { element, update, openDrawer };
}

const item = ({ id, title, active_at, messages, edits, purged }) =>
  h(
    "li",
    h(
      "a",
      {
        href: link(id, route().section),
        "data-key": id,
        "aria-current": id === store.id ? "true" : null,
      },
      h("span.title", title || (purged ? t("purged.title", { id }) : id)),
      h(
        "span.about.inline.tiny",
        `${ago(active_at)} · ${t("messages", { n: messages })}`,
        edits > 0 &&
          h("span.changed", {
            role: "img",
            "aria-label": t("changes", { n: edits }),
            title: t("changes", { n: edits }),
          }),
      ),
    ),
  );
