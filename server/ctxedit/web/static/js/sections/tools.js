// Tools, skills and commands: what is only named, what is loaded, and what came of using it.

import { h } from "../dom.js";
import { inspection } from "../store.js";
import { passage } from "../text.js";
import { estimate, number, t } from "../words.js";
import { blockLink, card, fold, nothing, page, size } from "./page.js";

const MOST = 300;

export const tools = () =>
  page(inspection, (found) =>
    ["tools", "skills", "commands"].map((name) =>
      card(
        t(`shelf.${name}`),
        t(`shelf.${name}.about`),
        h(
          ".shelves",
          ["available", "loaded", "outputs"].map((part) => shelf(name, part, found[name][part])),
        ),
      ),
    ),
  );

function shelf(name, part, items) {
  const total = items.reduce((sum, { tokens }) => sum + tokens, 0);
  const title = t(name === "commands" && part === "loaded" ? "shelf.run" : `shelf.${part}`);
  const line = ({ name: label, description, tokens, ref }) => {
    if (ref) return blockLink(ref, h("span.title", label), size(tokens));
    if (description)
      return fold(`${name} ${part} ${label}`, label, size(tokens), () => passage(description));
    return h(".line", h("span.title", label), size(tokens));
  };
  return h(
    "section",
    h("h3", title, h("small", number(items.length), total > 0 && ` · ${estimate(total)}`)),
    items.length > MOST && nothing(t("shelf.earlier", { n: items.length - MOST })),
    items.length ? items.slice(-MOST).map(line) : nothing(),
  );
}
