// OpenCode's messages as the items that Python reads (session.py), and back again.
//
// OpenCode keeps a call and its result in one part, so a reply becomes two items. Each part of an
// item has `at`, its place among the message's parts.

/**
 * @typedef {Record<string, any>} Json
 * @typedef {{info: Json, parts: Json[]}} Message
 * @typedef {{id: string, role: string, parts: Json[]}} Item
 * @typedef {Record<string, Item[]>} Changes For an item's id, what is sent in its place.
 */

const PRUNED = "[Old tool result content cleared]";
// Such a file's text is in a part of its own.
const UNSENT_FILES = ["text/plain", "application/x-directory"];

/** A session's stored messages. */
export class Session {
  /** @type {Map<string, string>} */
  #ids = new Map();
  /** @type {Map<string, string>} */
  #asStored = new Map();

  /** @param {Message[]} messages */
  constructor(messages) {
    this.messages = messages;
    // A fork gives its copies new ids, but keeps their times.
    const taken = new Set();
    for (const { info } of messages) {
      let id = `${info.time.created}-${info.role}`;
      while (taken.has(id)) id += "+";
      taken.add(id);
      this.#ids.set(info.id, id);
    }
    this.history = messages.flatMap((message) => this.#itemsOf(message, false));
    for (const item of this.history) this.#asStored.set(item.id, JSON.stringify(item));
  }

  /** The messages that OpenCode would send: its newest summary, and what that leaves. */
  uncompacted() {
    const all = this.messages;
    const summary = all.findLast(({ info }) => isSummary(info) && info.finish && !info.error);
    const question = all.find(({ info }) => info.id === summary?.info.parentID);
    if (!summary || !question) return all;
    const tail = question.parts.find((part) => part.type === "compaction")?.tail_start_id;
    const start = all.findIndex(({ info }) => info.id === tail);
    const kept = start < 0 ? [] : all.slice(start, all.indexOf(question));
    return [question, summary, ...kept, ...all.slice(all.indexOf(summary) + 1)];
  }

  /** @param {Message[]} messages */
  context(messages) {
    const items = messages.flatMap((message) => this.#itemsOf(message, true));
    return items.map((item) =>
      this.#asStored.get(item.id) === JSON.stringify(item) ? item.id : item,
    );
  }

  /**
   * What to send in the place of these messages.
   * @param {Message[]} messages
   * @param {Changes} changes
   */
  changed(messages, changes) {
    const answered = new Set();
    const sent = messages.flatMap((message) => {
      const items = this.#itemsOf(message, true);
      if (!items.some(({ id }) => changes[id])) return [message];
      if (isSummary(message.info)) answered.add(message.info.parentID);
      const wanted = items.flatMap((item) => changes[item.id] ?? [item]);
      return rebuilt(message, wanted);
    });
    // A changed summary is sent as the user's, so the question that it answered goes.
    return sent.filter(({ info, parts }) => !(answered.has(info.id) && parts.some(isQuestion)));
  }

  /**
   * @param {Message} message
   * @param {boolean} asSent With the results that OpenCode has pruned left out.
   * @returns {Item[]}
   */
  #itemsOf({ info, parts }, asSent) {
    const id = this.#ids.get(info.id) ?? info.id;
    const own = parts.flatMap((part, at) => contentOf(part).map((each) => ({ ...each, at })));
    const results = parts.flatMap((part, at) =>
      part.type === "tool" ? [{ ...resultOf(part, asSent), at }] : [],
    );
    return [
      { id, role: isSummary(info) ? "summary" : info.role, parts: own },
      { id: `${id}/results`, role: "tool", parts: results },
    ].filter((item) => item.parts.length);
  }
}

/** @param {Json} info A user's message has a `summary` too, of the files that its turn changed. */
export const isSummary = (info) => info.role === "assistant" && Boolean(info.summary);

/** @param {Json} part */
const isQuestion = (part) => part.type === "compaction";

/**
 * @param {Json} part
 * @returns {Json[]} Nothing, if the model never receives it.
 */
function contentOf({ type, text, synthetic, ignored, mime, filename, ...part }) {
  switch (type) {
    case "text":
      return text && !ignored ? [{ type, text, synthetic }] : [];
    case "reasoning":
      return [{ type, text }];
    case "file":
      return UNSENT_FILES.includes(mime) ? [] : [{ type, mime, filename }];
    case "subtask":
      return [{ type }];
    case "tool":
      return [{ type: "call", id: part.callID, name: part.tool, input: part.state.input }];
    default:
      return [];
  }
}

/**
 * @param {Json} part
 * @param {boolean} asSent
 */
function resultOf({ callID, tool, state }, asSent) {
  const isPruned = asSent && state.time?.compacted;
  const partial = state.metadata?.interrupted ? state.metadata.output : undefined;
  const text = isPruned ? PRUNED : (state.output ?? partial ?? state.error ?? "[interrupted]");
  const files = isPruned ? [] : (state.attachments ?? []).map(() => ({ type: "image" }));
  return { type: "result", id: callID, name: tool, content: [{ type: "text", text }, ...files] };
}

/**
 * @param {Message} message
 * @param {Item[]} items
 * @returns {Message[]}
 */
function rebuilt({ info, parts }, items) {
  const results = items.flatMap((item) => (item.role === "tool" ? item.parts : []));

  /** @param {Json} part */
  function restored({ at, type, text, input, changed }) {
    // A changed text loses its metadata, by which a provider could look up the original.
    if (type !== "call") return changed ? { type: "text", text } : parts[at];
    const result = results.find((each) => each.at === at);
    const state = result?.changed ? stateWith(result.content, parts[at].state) : parts[at].state;
    return { ...parts[at], state: { ...state, input } };
  }

  return items.flatMap((item) => {
    if (item.role === "tool") return [];
    const role = item.role === "summary" ? "user" : item.role;
    const own = role === info.role ? info : { ...info, role, error: undefined };
    return [{ info: own, parts: item.parts.map(restored) }];
  });
}

/**
 * @param {Json[]} content
 * @param {Json} state
 */
function stateWith(content, { attachments }) {
  const texts = content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const files = texts.length < content.length ? attachments : [];
  return { status: "completed", output: texts.join("\n\n"), attachments: files, time: {} };
}
