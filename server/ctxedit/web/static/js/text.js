// Showing conversation text: with search terms marked, or against another version of itself.

import { smallButton } from "./controls.js";
import { fill, h } from "./dom.js";
import { literally, t } from "./words.js";

// Laying out megabytes of text would freeze the page.
const SHOWN_AT_FIRST = 60_000;
const MOST_MARKS = 1000;
const LARGEST_TABLE = 4_000_000;
const CONTEXT = 90;
const WORDS = /[\p{Script=Han}]|(?:(?!\p{Script=Han})[\p{L}\p{N}_'’])+|\s+|[^]/gu;
const LINES = /[^\n]*\n|[^\n]+/g;

/** Without the prefix that a host gives the tools of an MCP server. */
export const toolName = (name) => name.replace(/^mcp__.+?__/, "");

export function marked(text, terms = []) {
  if (!terms.length) return text;
  const parts = text.split(new RegExp(`(${terms.map(literally).join("|")})`, "i"));
  const rest = parts.splice(2 * MOST_MARKS).join("");
  return [parts.map((part, index) => (index % 2 ? h("mark", part) : part)), rest];
}

export function passage(text, { terms, code = false } = {}) {
  const element = h(code ? ".passage.code" : ".passage", { dir: "auto" });
  const show = (length) => fill(element, marked(text.slice(0, length), terms));
  const showAll = () => show(Infinity);
  const rest = text.length - SHOWN_AT_FIRST;
  show(SHOWN_AT_FIRST);
  if (rest > 0) element.append(h("p", smallButton(t("text.showAll", { n: rest }), showAll)));
  return element;
}

export function prettyJson(text) {
  try {
    // Without `rawJSON`, a long integer would be shown rounded.
    const exact = (_, value, { source } = {}) =>
      typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(source) : value;
    return JSON.stringify(JSON.parse(text, exact), null, 2);
  } catch {
    return text;
  }
}

export function diff(before, after, { code = false } = {}) {
  const runs = compare(before, after, WORDS) ??
    compare(before, after, LINES) ?? [
      ["del", before],
      ["ins", after],
    ];
  const shown = runs.map(([tag, text], index) =>
    tag ? h(tag, text) : context(text, index > 0, index < runs.length - 1),
  );
  return h(code ? ".passage.diff.code" : ".passage.diff", shown);
}

/** Of unchanged text, only a line or two next to a change. */
function context(text, followsChange, precedesChange) {
  const start = followsChange ? text.slice(0, CONTEXT).split("\n").slice(0, 2).join("\n") : "";
  const end = precedesChange ? text.slice(-CONTEXT).split("\n").slice(-2).join("\n") : "";
  return text.length - start.length - end.length < CONTEXT / 3
    ? text
    : [start, h("span.muted", " ⋯ "), end];
}

/** Runs of `[tag, text]` by longest common subsequence, or null if that would take too long. */
function compare(before, after, unit) {
  const [old, fresh] = [before.match(unit) ?? [], after.match(unit) ?? []];
  const shortest = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === fresh[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const [a, b] = [old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)];
  if (a.length * b.length > LARGEST_TABLE) return null;

  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] =
        a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }

  const runs = [["", old.slice(0, head).join("")]];
  let [gone, come] = ["", ""];
  const keep = (text) => {
    if (gone) runs.push(["del", gone]);
    if (come) runs.push(["ins", come]);
    if (gone || come) runs.push(["", ""]);
    [gone, come] = ["", ""];
    runs.at(-1)[1] += text;
  };
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) {
      // A space between two changed words reads better as part of the change.
      if (a[i] === " " && gone && come && a[i + 1] !== b[j + 1])
        [gone, come] = [`${gone} `, `${come} `];
      else keep(a[i]);
      [i, j] = [i + 1, j + 1];
    } else if (
      j === b.length ||
      (i < a.length && common[(i + 1) * width + j] >= common[i * width + j + 1])
    )
      gone += a[i++];
    else come += b[j++];
  }
  keep(old.slice(old.length - tail).join(""));
  return runs;
}
