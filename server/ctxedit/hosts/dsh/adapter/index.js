// ctxedit for DeepSeek Harness. Python works out what the model should receive, and this sends it.
//
// dsh's own way to rewrite history puts one message in the place of many, for good. Undo needs
// them back, so the session's log is left alone and each request is changed on its way out.
import { Bridge, commandIn, isMcpTwin } from "./bridge.mjs";

export const name = "ctxedit";
export const inject = ["llm", "sessions", "tools"];

export async function apply(ctx) {
  const bridge = new Bridge("dsh");
  const projected = new WeakSet();
  const warn = console.error;
  ctx.effect(() => () => bridge.close());

  // dsh's interface still changes between releases, and that must not stop every chat.
  function project({ purpose, model }, session) {
    const moment = purpose ? "aside" : "request";
    try {
      return bridge.project({ ...branchOf(session), moment, model }, warn);
    } catch (error) {
      const cause = `ctxedit: cannot read this dsh's session (${error.message}). Update ctxedit.`;
      return bridge.giveUp(cause, namesOf(session), warn);
    }
  }

  async function* send(request, session, next) {
    const { changes = {} } = (await project(request, session)) ?? {};
    const isEdited = Object.keys(changes).length > 0;
    if (isEdited && request.purpose === "session-title") {
      throw new Error("ctxedit: a title would be made from the chat as it was before its edits.");
    }
    if (!isEdited && !request.tools?.some(({ name }) => isMcpTwin(name))) return yield* next();
    const changed = { ...request, messages: request.messages.flatMap((m) => changes[m.id] ?? m) };
    if (request.tools) changed.tools = request.tools.filter(({ name }) => !isMcpTwin(name));
    projected.add(changed);
    yield* ctx.llm.stream(changed);
  }

  ctx.on(
    "llm/stream",
    (request, next) => {
      const session = request.sessionId && ctx.sessions.get(request.sessionId);
      return session && !projected.has(request) ? send(request, session, next) : next();
    },
    { global: true },
  );

  // So that the editor shows the last answer, and a fork takes its parent's edits at once.
  function record(session) {
    const ask = () => bridge.ask("project", branchOf(session), { moment: "rest" });
    Promise.resolve().then(ask).catch(() => {});
  }
  ctx.on("session/event", (session, { type }) => {
    if (type === "turn/end" || type === "compaction/end") record(session);
  });
  ctx.on("session/created", (session) => {
    if (session.header.parentSession) record(session);
  });

  ctx.inject(["commands"], (ctx) => {
    async function run(words, agent) {
      try {
        const op = commandIn(words);
        if (op === "clear" || op === "undo") await agent.whenIdle();
        const { text, url } = await bridge.ask(op, branchOf(agent.session), { browse: true });
        // dsh logs a command's result, and the editor's address holds its token.
        return { kind: "success", text: url ? OPENED : text };
      } catch (error) {
        return { kind: "error", text: error.message };
      }
    }
    ctx.commands.register({
      name: "clear",
      description: "Stop sending this conversation so far to the model",
      handler: ({ agent }) => run("clear", agent),
    });
    ctx.commands.register({
      name: "ctx",
      description: "See and edit what the model receives",
      input: { hint: "[undo | context]" },
      handler: ({ agent, rawInput }) => run(rawInput, agent),
    });
  });

  // For the tab in client.js. dsh lets only its own page, on this machine, call it.
  ctx.inject(["connection"], (ctx) => {
    async function editor(_endpoint, { sessionId, origin }) {
      try {
        const session = ctx.sessions.get(sessionId);
        const branch = session ? branchOf(session) : { session: sessionId };
        const { url, text } = await bridge.ask("editor", branch, { embed_in: origin });
        return { ok: true, value: url ? { url } : { text } };
      } catch (error) {
        return { ok: true, value: { text: error.message } };
      }
    }
    ctx.effect(() => ctx.connection.rpc.handle("/ctxedit", editor, { authority: "loopback" }));
  });

  for (const tool of await bridge.tools(warn)) {
    ctx.tools.register({
      ...tool,
      output: { schema: { type: "string" }, render: (_given, text) => [{ type: "text", text }] },
      async execute(given, { agent, callId }) {
        const request = { tool: tool.name, call_id: callId, arguments: given };
        return (await bridge.ask("call", branchOf(agent.session), request)).text;
      },
    });
  }
}

const OPENED = "ctxedit: the editor is opening in your browser. The Context tab has it too.";

function namesOf({ id, header }) {
  return { session: id, forked_from: header?.parentSession ?? "" };
}

function branchOf(session) {
  // `events` went in dsh 0.1.2.
  const events = session.snapshotEvents?.() ?? session.events;
  // A shortened tool result keeps the id of the original, which came first.
  const originals = new Map();
  for (const event of events) {
    const message = session.deriveEventMessage(event);
    if (message && !originals.has(message.id)) originals.set(message.id, message);
  }
  return {
    ...namesOf(session),
    started_at: session.header.createdAt / 1000,
    history: [...originals.values()],
    context: session.deriveMessages().map((m) => (originals.get(m.id) === m ? m.id : m)),
  };
}
