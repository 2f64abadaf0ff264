// The pane beside the tree: all of the row under the cursor.

import { get, newest } from "../api.js";
import { impact } from "../changes.js";
import { button, note, refusalNote, segmented } from "../controls.js";
import { fill, h, refill } from "../dom.js";
import { here, inspection } from "../store.js";
import { diff, passage, prettyJson } from "../text.js";
import { estimate, number, sentence, t } from "../words.js";
import { commandButton, commandsFor, edit } from "./commands.js";
import { kindLabel, statusBadge } from "./row.js";
import { isSent } from "./rows.js";

export function detailPane(view) {
  const head = h(".detail-head");
  // Only once the cursor rests: it passes many rows while the user moves or types a search.
  const effects = impact({ lead: t("impact.ifExcluded"), pause: 350 });
  const body = h(".detail-body", { tabindex: 0, role: "group", "aria-label": t("detail.text") });
  const element = h("section.detail", { "aria-label": t("detail") }, head, body, effects.element);
  const read = newest(async (row) => {
    const block = row?.line && {
      ...(await get(here(`/blocks/${row.line.ref}`))),
      status: row.line.status,
    };
    return { block, compaction: block?.status === "available" && (await inspection()).compaction };
  });
  let shown = {};

  async function update(row) {
    const key = JSON.stringify([
      row?.key,
      row?.lines.length,
      row?.tokens,
      row?.line?.status,
      view.revision,
      view.found?.terms,
    ]);
    if (key === shown.key) return;
    const moved = row?.key !== shown.row;
    shown = { ...shown, key, row: row?.key };
    const { block, compaction, refusal } = await read(row).catch((refusal) => ({ refusal }));
    if (!row || refusal) {
      effects.show(null);
      shown.text = null;
      return (
        fill(head),
        fill(body, refusal ? refusalNote(refusal) : h("p.hint", t("detail.hint")))
      );
    }
    const commands = commandsFor(row.all ?? row.lines, view);
    effects.show(
      commands.exclude.offered && block?.kind !== "standing"
        ? { action: "exclude", refs: commands.refs }
        : null,
    );
    refill(head, heading(row, block), buttons(commands, row, block));
    // Text that has not changed is left alone, with the reader's place and selection in it.
    const text = JSON.stringify([
      row.key,
      row.tokens,
      { ...block, version: "" },
      view.found?.terms,
    ]);
    if (text !== shown.text) fill(body, content(row, block, compaction));
    shown.text = text;
    if (moved)
      body.scrollTop = Math.max(
        0,
        (body.querySelector("mark")?.offsetTop ?? 0) - body.clientHeight / 2,
      );
  }

  function buttons(commands, row, block) {
    const offer = (name, look = "small") => commandButton(commands[name], commands[name].run, look);
    const isEditable = row.type === "block" ? !block.read_only : row.kind === "summary";
    return [
      h(
        ".detail-tools",
        offer("exclude"),
        isEditable &&
          button(t("edit"), () => edit(row), { symbol: "edit", key: "e", look: "small" }),
        row.type === "turn" && offer("summarise"),
        offer("restore"),
        offer("original"),
      ),
      h(".tools.inline", offer("pin", "small quiet bare"), offer("hide", "small quiet bare")),
    ];
  }

  function content(row, block, compaction) {
    const terms = view.found?.terms;
    if (row.type === "turn") return composition(row.all);
    if (row.type === "note")
      return [
        info(t(`note.${row.kind}.about`)),
        passage(row.kind === "summary" ? block.summary : row.text, { terms }),
      ];
    const options = { terms, code: block.kind === "call" || block.kind === "result" };
    return [
      ["available", "dropped", "blanked", "left_out"].includes(block.status) &&
        info(t(`meaning.${block.status}`)),
      block.trimmed && info(t("status.trimmed.why", { reason: sentence(block.trimmed) })),
      block.leaving && info(t("status.leaving.why")),
      block.hidden && note("hide", t("limits.hiding"), "boxed"),
      block.read_only && note("lock", sentence(block.read_only), "boxed"),
      compaction && compaction.summary.map(({ text }) => standIn(t("compaction"), text)),
      block.summary_at && standIn(t("note.summary.instead"), block.summary),
      block.original === null
        ? passage(block.kind === "call" ? prettyJson(block.text) : block.text, options)
        : versions(block, options),
    ];
  }

  return { element, update };
}

const info = (text) => note("info", text, "boxed");

const standIn = (title, text) => h(".stand-in", h("h3", title), passage(text));

function heading(row, block) {
  if (row.type !== "block") {
    const title = row.type === "turn" ? t("turn", { n: row.number }) : t(`note.${row.kind}`);
    return [
      h("h2.inline", title),
      h(
        "p.fine",
        t("blocks", { n: (row.all ?? row.lines).length }),
        row.tokens > 0 && ` · ${t("tokens", { count: estimate(row.tokens) })}`,
      ),
    ];
  }
  const facts = [
    t(`origin.${block.origin}`),
    t("tokens", { count: `≈${number(block.tokens)}` }),
    block.original !== null && t("detail.was", { n: block.original_tokens }),
    block.pinned && t("pinned"),
  ];
  return [
    h("h2.inline", kindLabel(block), h("span.ref", block.ref), statusBadge(block)),
    h("p.fine", facts.filter(Boolean).join(" · ")),
  ];
}

function versions({ original, text, trimmed }, options) {
  const views = {
    diff: () => diff(original, text, options),
    now: () => passage(text, options),
    original: () => passage(original, options),
  };
  // A stand-in has next to nothing in common with its text.
  if (trimmed) delete views.diff;
  const [first] = Object.keys(views);
  const shown = h("div", views[first]());
  const choices = Object.keys(views).map((name) => [name, t(`version.${name}`)]);
  return [segmented(t("version"), choices, first, (name) => fill(shown, views[name]())), shown];
}

function composition(lines) {
  const kinds = Object.entries(Object.groupBy(lines.filter(isSent), ({ kind }) => kind));
  const isSummarised = lines.some((line) => line.summary_at);
  const line = ([kind, group]) =>
    h(
      "li.inline",
      kindLabel({ kind }),
      h("small", `× ${number(group.length)}`),
      h("span.size", estimate(group.reduce((sum, { tokens }) => sum + tokens, 0))),
    );
  return [
    kinds.length > 0 && h("ul.composition", kinds.map(line)),
    isSummarised && h("p.hint", t("detail.summarySent")),
    !kinds.length && !isSummarised && h("p.hint", t("detail.nothingSent")),
  ];
}
