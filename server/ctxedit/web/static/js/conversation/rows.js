// From the outline to the rows of the tree: a row for each turn, and under it one for each block.

export const isSent = ({ status }) =>
  !["excluded", "summarised", "available", "dropped", "blanked", "left_out"].includes(status);
/** Whether the model receives the block, or a summary for it. */
export const isExcludable = (line) => isSent(line) || Boolean(line.summary_at);
export const isRestorable = ({ status }) => ["excluded", "summarised", "trimmed"].includes(status);

/**
 * A row has a `key`, a `type` and the `lines` that selecting it selects. A turn also has `all` its
 * lines, shown or not. A `note` row is text that ctxedit sends in the place of other blocks.
 */
export function rowsOf({ lines, filters, cleared_note }, { mode, kinds, folded, showHidden }) {
  const wanted = new Set(kinds.flatMap((name) => filters[name]));
  const rows = [];
  const lastCleared = lines.findLast((line) => line.cleared);
  const turns = Map.groupBy(lines, (line) => line.turn);
  const summarised = Map.groupBy(
    lines.filter((line) => line.summary_at),
    (line) => line.summary_at,
  );
  let turn;

  function add(row, number) {
    if (turn?.number !== number)
      rows.push(
        (turn = {
          type: "turn",
          key: `t${number}`,
          number,
          lines: [],
          all: turns.get(number),
          tokens: 0,
          folded: folded.has(number),
        }),
      );
    if (!turn.folded) rows.push(Object.assign(row, { turn }));
  }

  for (const line of lines) {
    if (line.summary) {
      const summary = {
        type: "note",
        key: `s${line.ref}`,
        kind: "summary",
        text: line.summary,
        tokens: line.summary_tokens,
        lines: summarised.get(line.ref),
        line,
      };
      if (!wanted.size && (showHidden || summary.lines.some(({ hidden }) => !hidden))) {
        add(summary, line.turn);
        turn.tokens += summary.tokens;
      }
    }
    const isShown =
      (showHidden || !line.hidden) &&
      (!wanted.size || wanted.has(line.kind)) &&
      (mode !== "resolved" || isSent(line));
    if (isShown) {
      add({ type: "block", key: line.ref, line, lines: [line] }, line.turn);
      turn.lines.push(line);
      turn.tokens += isSent(line) ? line.tokens : 0;
      if (line.kind === "user") turn.prompt ??= line;
    }
    if (line === lastCleared && !wanted.size) {
      rows.push({
        type: "note",
        key: "cleared",
        kind: "clear",
        text: cleared_note,
        tokens: 0,
        lines: lines.filter((other) => other.cleared),
        line,
      });
    }
  }
  return rows;
}

/** Chosen blocks as references, with neighbours joined into ranges. */
export function rangesOf(chosen, lines) {
  if (chosen.length === 1) return [chosen[0].ref];
  const refs = new Set(chosen.map(({ ref }) => ref));
  const ranges = [];
  lines.forEach(({ ref }, index) => {
    if (!refs.has(ref)) return;
    if (refs.has(lines[index - 1]?.ref)) ranges.at(-1)[1] = ref;
    else ranges.push([ref]);
  });
  return ranges.map((ends) => ends.join("-"));
}
