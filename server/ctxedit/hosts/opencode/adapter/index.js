// ctxedit for OpenCode. Python works out what the model should receive, and this sends it.
//
// The session is left alone, and each request is changed before it reaches any provider's code.
// Sources: packages/opencode/src/session/prompt.ts and compaction.ts in anomalyco/opencode.

// @ts-expect-error Setup puts it beside this file.
import { Bridge } from "./bridge.mjs";
import { isSummary, Session } from "./session.js";

/** @import { Changes, Json, Message } from "./session.js" */

// OpenCode gives an MCP server's tools the same names.
const PREFIX = "ctxedit_";
const WAS_RUN =
  "That command has been run, so call no tool for it. Tell the user its result, and do anything" +
  " else that they asked.";
const SUMMARISE =
  "Summarise the conversation below so that another coding agent can continue the work: the goal," +
  " constraints, decisions, what is done, what is next, and the files that matter.";

/** @param {{client: Json}} input */
export default async function ctxedit({ client }) {
  const bridge = new Bridge("opencode");
  // The sessions in which a turn is running.
  const busy = new Set();
  /** @type {Map<string, Error>} Why a session's next request must not be sent. */
  const failures = new Map();
  /** @type {Promise<unknown>} */
  let recording = Promise.resolve();

  /** @param {string} message */
  function warn(message) {
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  }

  /**
   * A handler for a failure. It stops the session's next request, and gives a value that is safe.
   * @template T
   * @param {string} id
   * @param {T} safe
   */
  const stop = (id, safe) => (/** @type {Error} */ error) => {
    failures.set(id, error);
    return safe;
  };

  /**
   * A fork names no parent, but copies its metadata. So each session is marked with its own id.
   * @param {string} id
   */
  async function namesOf(id) {
    const request = { path: { id }, throwOnError: true };
    const { metadata, time } = (await client.session.get(request)).data;
    let mark = metadata?.ctxedit;
    if (mark?.session !== id) {
      mark = { session: id, forked_from: mark?.session ?? "" };
      await client.session.update({
        ...request,
        body: { metadata: { ...metadata, ctxedit: mark } },
      });
    }
    return { ...mark, started_at: time.created / 1000 };
  }

  /**
   * @param {string} id
   * @param {string} [unfinished] A message to leave out, since Python keeps each as first seen.
   */
  async function read(id, unfinished) {
    const names = await namesOf(id);
    /** @type {{data: Message[]}} */
    const { data } = await client.session.messages({ path: { id }, throwOnError: true });
    const session = new Session(data.filter(({ info }) => info.id !== unfinished));
    const context = session.context(session.uncompacted());
    return { session, branch: { ...names, history: session.history, context } };
  }

  /**
   * @param {Json} branch
   * @returns {Promise<Changes>}
   */
  const changesFor = async (branch) => (await bridge.project(branch, warn))?.changes ?? {};

  /**
   * @param {string} id
   * @param {Message[]} messages
   */
  async function project(id, messages) {
    const { session, branch } = await read(id);
    // A compaction is asked for by a message, which is not among those to summarise.
    const latest = session.messages.findLast(({ info }) => info.role === "user")?.info;
    const isTurn = messages.some(({ info }) => info.id === latest?.id);
    if (isTurn) busy.add(id);
    const request = { moment: isTurn ? "request" : "aside", model: latest?.model.modelID };
    const changes = await changesFor({ ...branch, ...request, context: session.context(messages) });
    return session.changed(messages, changes);
  }

  /**
   * @param {string} id
   * @returns {Promise<string[] | undefined>} What is left of the newest summary, if it was edited.
   */
  async function changedSummary(id) {
    const { session, branch } = await read(id);
    const summary = session
      .uncompacted()
      .slice(1, 2)
      .filter(({ info }) => isSummary(info));
    const sent = session.changed(summary, await changesFor(branch));
    if (sent[0] !== summary[0]) return sent.flatMap(({ parts }) => parts.map(({ text }) => text));
  }

  /**
   * @param {string} id
   * @param {string} typed
   * @returns {Promise<string | undefined>} Its result, if it is a command.
   */
  async function command(id, typed) {
    const { branch } = await read(id);
    const { text, url } = await bridge.ask("typed", branch, { text: typed, browse: true });
    // The editor's address holds its token.
    return url ? "ctxedit: the editor is opening in the browser." : text;
  }

  /**
   * @param {string} tool
   * @param {Json} given
   * @param {Json} context
   */
  async function call(tool, given, { sessionID, messageID, callID }) {
    const { branch } = await read(sessionID, messageID);
    const part = { type: "call", id: callID, name: PREFIX + tool, input: given };
    const reply = { id: `${messageID}/${callID}`, role: "assistant", parts: [part] };
    branch.history.push(reply);
    branch.context.push(reply.id);
    return (await bridge.ask("call", branch, { tool, call_id: callID, arguments: given })).text;
  }

  /** @type {Map<string, Json>} */
  const tools = new Map();
  for (const { name, description, parameters } of await bridge.tools(warn)) {
    const execute = call.bind(null, name);
    tools.set(PREFIX + name, { description, parameters, args: {}, execute });
  }

  /** @type {Record<string, (input: Json, output: Json) => unknown>} */
  const hooks = {
    config(config) {
      // The MCP server's tools would take the place of these.
      if (config.mcp?.ctxedit) config.mcp.ctxedit.enabled = false;
      const description = "clear, undo, redo or context; alone, it opens ctxedit's editor";
      config.command = { ctx: { template: "ctx $ARGUMENTS", description }, ...config.command };
    },

    // Without zod, a plugin's own way to declare arguments makes them all required.
    "tool.definition"({ toolID }, definition) {
      definition.jsonSchema = tools.get(toolID)?.parameters ?? definition.jsonSchema;
    },

    // A typed command. No hook can answer in the model's place, so the model passes the result on.
    async "chat.message"({ sessionID }, { parts }) {
      const typed = parts.find(
        (/** @type {Json} */ part) => part.type === "text" && !part.synthetic,
      );
      if (!/^\s*\/?ctx\b/i.test(typed?.text ?? "") || busy.has(sessionID)) return;
      const result = await command(sessionID, typed.text).catch(stop(sessionID, ""));
      const text = `<system-reminder>\n${WAS_RUN}\n${result}\n</system-reminder>`;
      if (result) parts.push({ ...typed, id: `${typed.id}x`, synthetic: true, text });
    },

    // For a turn, and for the messages that a compaction is about to summarise.
    async "experimental.chat.messages.transform"(_input, { messages }) {
      const id = messages[0]?.info.sessionID;
      // OpenCode goes on with this very array.
      if (id) messages.splice(0, Infinity, ...(await project(id, messages).catch(stop(id, []))));
    },

    // OpenCode's own prompt holds the summary before this one, which no hook can change.
    async "experimental.session.compacting"({ sessionID }, output) {
      const summary = await changedSummary(sessionID).catch(stop(sessionID, []));
      if (summary) output.prompt ??= [SUMMARISE, ...summary, ...output.context].join("\n\n");
    },

    // The last hook before any request, and the only one whose error is shown in the chat.
    async "chat.params"({ sessionID, agent }) {
      const failure = failures.get(sessionID);
      if (agent !== "title") failures.delete(sessionID);
      if (failure) throw failure;
      if (agent !== "title") return;
      const { branch } = await read(sessionID);
      if (Object.keys(await changesFor(branch)).length) {
        throw new Error("ctxedit: a title would be made from the chat as it was before its edits.");
      }
    },

    // So that the editor shows the last answer. The next request reports what is wrong.
    event({ event: { type, properties } }) {
      if (type !== "session.idle") return;
      busy.delete(properties.sessionID);
      recording = read(properties.sessionID)
        .then(
          ({ branch }) =>
            busy.has(branch.session) || bridge.ask("project", branch, { moment: "rest" }),
        )
        .catch(() => {});
    },

    dispose: () => recording.then(() => bridge.close()),
  };
  return { ...hooks, tool: Object.fromEntries(tools) };
}
