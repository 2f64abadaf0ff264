// One row of the tree, drawn.

import { badge } from "../controls.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { marked, toolName } from "../text.js";
import { meter } from "../usage.js";
import { estimate, t } from "../words.js";
import { isSent } from "./rows.js";

const CATEGORIES = {
  user: "user",
  media: "user",
  attachment: "user",
  answer: "answers",
  reasoning: "reasoning",
  call: "results",
  result: "results",
  standing: "instructions",
  reminder: "instructions",
};
const TONES = { trimmed: "accent", overridden: "edited" };
// A block of this many tokens fills its meter. The scale is fixed, so that meters hold still.
const FULL_METER = 20_000;
const LEAD = 14;

export const heightOf = (row) => (row.type === "turn" ? 40 : 34);

export const statusBadge = (line) =>
  badge(
    TONES[line.status] ?? line.status,
    t(line.cleared ? "status.cleared" : `status.${line.status}`),
  );

export const kindLabel = ({ kind, name }) =>
  h(
    "span.kind",
    { "data-category": CATEGORIES[kind] ?? "system" },
    icon(kind),
    h("span", { title: name || null }, name ? toolName(name) : t(`kind.${kind}`)),
  );

export function drawRow(row, { mode, selected, found }) {
  const count = row.lines.reduce((sum, { ref }) => sum + selected.has(ref), 0);
  const checked = count > 0 && (count === row.lines.length || "mixed");
  const isTurn = row.type === "turn";
  return h(
    `.row.inline.${row.type}-row`,
    {
      id: `row-${row.key}`,
      role: "treeitem",
      "aria-level": row.turn ? 2 : 1,
      "aria-checked": checked,
      "aria-expanded": isTurn ? !row.folded : null,
      "data-gone": row.type === "block" && !isSent(row.line),
    },
    h("span.tick", { "data-part": "tick" }, h("span", checked === true && icon("check"))),
    isTurn
      ? turn(row)
      : row.type === "note"
        ? note(row, mode, found)
        : block(row.line, mode, found),
  );
}

const turn = ({ number, folded, prompt, tokens }) => [
  h("span.fold.inline", { "data-part": "fold" }, icon("down"), t("turn", { n: number })),
  h("span.excerpt", folded && prompt?.excerpt),
  h("span.size", tokens ? estimate(tokens) : "–"),
];

function note({ key, kind, text, tokens, lines }, mode, found) {
  const [shown, terms] = matched(key, text, found);
  const content = [
    h("span.kind", icon(kind), h("span", t(`note.${kind}`))),
    h("span.excerpt", marked(shown, terms)),
    kind === "summary" && lines.some((line) => line.pinned) && mark("pin", t("pinned")),
    size(tokens, "system"),
  ];
  return [h("span.ref"), mode === "both" ? [half(), half(content)] : content];
}

function block(line, mode, found) {
  const ref = h(
    "span.ref",
    { "data-part": "message", title: t("selectMessage", { ref: `m${line.message}` }) },
    line.ref,
  );
  const category = CATEGORIES[line.kind] ?? "system";
  const [shown, terms] = matched(line.ref, line.excerpt, found);
  const excerpt = (text, gone) =>
    h(
      "span.excerpt",
      { "data-kind": line.kind, "data-gone": gone },
      marked(line.kind === "call" ? unbraced(text) : text, terms),
    );
  const marks = [
    line.hidden && mark("hide", t("hidden")),
    line.pinned && mark("pin", t("pinned")),
    line.status !== "included" && statusBadge(line),
    line.leaving && badge("queued", t("status.leaving")),
  ];
  const sent = isSent(line);
  const weight = size(line.tokens, sent ? category : "reserved");
  if (mode !== "both") return [ref, kindLabel(line), excerpt(shown, !sent), marks, weight];
  return [
    ref,
    half(
      kindLabel(line),
      excerpt(line.original ?? line.excerpt, false),
      size(line.original_tokens ?? line.tokens, category),
    ),
    half(sent ? [excerpt(line.excerpt, false), marks, weight] : marks),
  ];
}

/** The text that a row shows during a search, and the terms to mark in it. */
function matched(key, text, found) {
  const terms = found?.refs.has(key) ? found.terms : [];
  return [terms.length ? fromFirstTerm(terms, text, found.snippets[key]) : text, terms];
}

/** The first of the texts that shows a term, cut so that a narrow row still shows it. */
function fromFirstTerm([term], excerpt, snippet = "") {
  for (const text of [excerpt, snippet]) {
    const place = text.toLowerCase().indexOf(term);
    if (place >= 0) return place > 2 * LEAD ? `…${text.slice(place - LEAD).toWellFormed()}` : text;
  }
  return snippet || excerpt;
}

// A call's arguments at a glance. An excerpt is cut short, so it cannot be parsed.
const unbraced = (json) =>
  json.replace(/^\{"\w+": ?"?|"?\}$/g, "").replace(/"?, ?"(\w+)": ?"?/g, " · $1: ");

const half = (...content) => h(".half.inline", content);

const mark = (symbol, label) =>
  h("span.mark", { role: "img", "aria-label": label, title: label }, icon(symbol));

const size = (tokens, category) => [
  meter(category, tokens < FULL_METER / 100 ? 0 : Math.min(1, Math.sqrt(tokens / FULL_METER))),
  h("span.size", tokens ? estimate(tokens) : ""),
];
