// Search across conversations.

import { get, newest } from "./api.js";
import { dialog, refusalNote } from "./controls.js";
import { fill, h } from "./dom.js";
import { link } from "./route.js";
import { marked } from "./text.js";
import { t } from "./words.js";

export function searchEverywhere(text = "", kind = []) {
  const results = h(".results.stack", { "aria-live": "polite" });
  const ask = newest(async (q) => ({ q, ...(await get("search", { q, kind })) }));
  const search = () =>
    ask(input.value)
      .then(listing, refusalNote)
      .then((content) => fill(results, content));
  const input = h("input", {
    type: "search",
    value: text,
    "aria-label": t("everywhere"),
    placeholder: t("search.hint"),
    oninput: search,
  });
  const element = dialog(
    t("everywhere"),
    h(
      ".dialog-body.stack",
      { onclick: (event) => event.target.closest("a") && element.close() },
      input,
      results,
    ),
    { wide: true },
  );
  input.focus();
  search();
}

function listing({ q, terms, found }) {
  if (!found.length) return terms.length > 0 && h("p.muted", t("search.none"));
  return found.map(({ listed, count, matches }) =>
    h(
      "section",
      h("h3", h("span", listed.title || listed.id), h("small", t("search.matches", { n: count }))),
      matches.map(({ ref, version, snippet }) =>
        h(
          "a",
          {
            href: link(listed.id, "conversation", {
              ref: version === "summary" ? `s${ref}` : ref,
              q,
            }),
          },
          h("span.ref", ref),
          h("span", marked(snippet, terms)),
        ),
      ),
    ),
  );
}
