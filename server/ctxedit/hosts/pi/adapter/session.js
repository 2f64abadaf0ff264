// Reading a Pi session, and writing context edits to it.
//
// A run of ctxedit's context edits follows an entry of its own, which counts them and names the
// newest edit in the store's log. That tells them from Pi's and other extensions'.
import { closeSync, openSync, readSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";

const MARK = "ctxedit";
const EDITABLE = ["user", "assistant", "toolResult", "custom"];

const isMark = (entry) => entry.type === "custom" && entry.customType === MARK;
const isSaid = (message) => message.role !== "system" && !message.excludeFromContext;
const messageOf = (entry) => sessionEntryToContextMessages(entry).find(isSaid);

export function receiptsIn(manager) {
  return manager.getBranch().flatMap((entry) => (isMark(entry) ? [entry.data.receipt] : []));
}

/** The active branch, and what Pi would send of it if ctxedit had never been here. */
export function branchOf(manager, orphans, entries = contextEntries(manager)) {
  const all = manager.getBranch();
  const theirs = editsByOthers(all, orphans);
  const history = all.flatMap((entry) => {
    const message = messageOf(entry);
    return message ? [{ ...message, id: entry.id }] : [];
  });
  const byId = new Map(history.map((message) => [message.id, message]));
  const context = entries.flatMap(({ id }) => {
    if (!byId.has(id) || theirs.get(id) === null) return [];
    return theirs.has(id) ? { ...byId.get(id), content: theirs.get(id).content } : id;
  });
  const { id, parentSession, timestamp } = manager.getHeader();
  const fork = { forked_from: sessionIn(parentSession), started_at: Date.parse(timestamp) / 1000 };
  return { session: id, ...fork, history, context };
}

/** For each entry in the context, in order, the messages to send for it. */
export function wantedIn({ history, context }, changes) {
  const byId = new Map(history.map((message) => [message.id, message]));
  const sent = context.map((item) => (typeof item === "string" ? byId.get(item) : item));
  const withoutId = ({ id, ...message }) => message;
  return new Map(sent.map((one) => [one.id, (changes[one.id] ?? [one]).map(withoutId)]));
}

/** Append the context edits that are missing. Returns whether Pi's projection was not as wanted. */
export function persist(pi, manager, wanted, receipt) {
  if (!receipt) return false;
  const edits = [];
  let differed = false;
  for (const { sourceEntry, messages } of manager.buildSessionProjection().entries) {
    const [now, next] = [messages.filter(isSaid), wanted.get(sourceEntry.id)];
    if (!next || isDeepStrictEqual(now, next)) continue;
    differed = true;
    // Pi cannot edit a summary or a `!` command. Those are changed in each request instead.
    const { role } = messageOf(sourceEntry);
    const content = next.findLast((message) => message.role === role)?.content;
    if (EDITABLE.includes(role) && !isDeepStrictEqual(content, now[0]?.content)) {
      edits.push([sourceEntry.id, content === undefined ? null : { content }]);
    }
  }
  if (edits.length) pi.appendEntry(MARK, { receipt, count: edits.length });
  for (const [id, replacement] of edits) manager.appendContextEdit(id, replacement);
  return differed;
}

/** Pi chooses what to summarise before it asks extensions, so that may be out of date. */
export function reviseCompaction(preparation, manager, wanted) {
  const ids = contextEntries(manager).map(({ id }) => id);
  const older = ids.slice(0, ids.indexOf(preparation.firstKeptEntryId));
  const messages = older.flatMap((id) => wanted.get(id) ?? []);
  const summary = messages.find(({ role }) => role === "compactionSummary");
  preparation.previousSummary = summary?.summary;
  preparation.messagesToSummarize = messages.filter((message) => message !== summary);
  preparation.turnPrefixMessages = [];
  preparation.isSplitTurn = false;
  const text = JSON.stringify(messages);
  for (const paths of Object.values(preparation.fileOps)) {
    for (const path of paths) {
      if (!text.includes(JSON.stringify(path).slice(1, -1))) paths.delete(path);
    }
  }
}

// An older compaction may lie among the kept entries, but only the newest is sent.
function contextEntries(manager) {
  return manager.buildContextEntries().filter(({ type }, index) => type !== "compaction" || !index);
}

function editsByOthers(entries, orphans) {
  const edits = new Map();
  let ours = 0;
  for (const entry of entries) {
    if (entry.type !== "context_edit") {
      ours = isMark(entry) && !orphans.has(entry.data.receipt) ? entry.data.count : 0;
    } else if (ours-- <= 0) {
      edits.set(entry.targetId, entry.replacement);
    }
  }
  return edits;
}

// A session file's first line has its id. The file may be gone.
function sessionIn(path) {
  let file;
  try {
    const start = Buffer.alloc(16_384);
    file = openSync(path, "r");
    return JSON.parse(start.toString("utf8", 0, readSync(file, start)).split("\n")[0]).id;
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
