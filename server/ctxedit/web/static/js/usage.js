// Drawings of how full the window is. The MCP App uses them too.

import { h } from "./dom.js";
import { compact, estimate, percent, sentence, t } from "./words.js";

const NOT_SENT = ["reserved", "free"];

export const used = (usage) => (usage.estimated ? estimate : compact)(usage.used);

export const usedOfWindow = (usage) =>
  usage.window
    ? t("usage.of", { used: used(usage), window: compact(usage.window) })
    : t("tokens", { count: used(usage) });

export function ring(usage) {
  const arc = (attributes) =>
    h("circle", { cx: 20, cy: 20, r: 17, pathLength: 100, ...attributes });
  let start = 0;
  const arcs = sent(usage).map(({ category, tokens }) => {
    const length = (100 * tokens) / Math.max(usage.window, usage.used);
    start += length;
    return arc({
      "data-category": category,
      "stroke-dasharray": `${length} 100`,
      "stroke-dashoffset": length - start,
    });
  });
  return h(
    "svg.ring",
    { viewBox: "0 0 40 40", "aria-hidden": true },
    arc({ class: usage.window ? "track" : "track unknown" }),
    usage.window && arcs,
  );
}

export const dial = (usage) =>
  h(
    ".dial",
    ring(usage),
    h(
      "span",
      h("strong", usage.window ? percent(usage.used / usage.window) : "?"),
      h("small", t(usage.window ? "usage.full" : "usage.unknown")),
    ),
  );

const swatch = (category, style) =>
  h("i", { "data-category": category, title: t(`category.${category}`), style });

export function bar(usage) {
  const part = ({ category, tokens }) => tokens > 0 && swatch(category, { "flex-grow": tokens });
  return h(".bar", { role: "img", "aria-label": usedOfWindow(usage) }, usage.shares.map(part));
}

/** What the requests so far have cost, and what changes have saved, if the price is known. */
export const billed = (bill) => bill && h("p.bill", bill.sentences.map(sentence).join(" "));

/** A thin bar that is filled to this part, from 0 to 1. */
export const meter = (category, part) =>
  h("span.meter", { "data-category": category, style: { "--part": part } });

export function grid(usage) {
  const cells = usage.grid.map((category) => swatch(category));
  return h(".cells", { role: "img", "aria-label": t("usage.grid") }, cells);
}

export function legend(usage) {
  const line = ({ category, tokens, percent: part }) =>
    h(
      tokens ? "li" : "li.muted",
      h("i", { "data-category": category }),
      h("span", t(`category.${category}`)),
      h("b", tokens ? (category === "reserved" ? compact : estimate)(tokens) : "–"),
      h("small", tokens ? percent(Math.max(part, 0.01) / 100) : ""),
    );
  return h("ul.legend", (usage.window ? usage.shares : sent(usage)).map(line));
}

const sent = (usage) => usage.shares.filter(({ category }) => !NOT_SENT.includes(category));
