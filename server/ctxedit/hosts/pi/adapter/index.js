// ctxedit for Pi. Python works out what the model should receive, and this makes it so.
import { Bridge, commandIn, isMcpTwin } from "./bridge.mjs";
import { branchOf, persist, receiptsIn, reviseCompaction, wantedIn } from "./session.js";

export default function (pi) {
  const bridge = new Bridge("pi");
  // Edits in the session file that the store does not know. They stay, as if they were Pi's own.
  const orphans = new Set();
  let hasTools = false;

  const tell = (ctx, text, level = "info") =>
    ctx.hasUI ? ctx.ui.notify(text, level) : console.error(text);
  const warnIn = (ctx) => (text) => tell(ctx, text, "warning");

  /** Bring Pi's context edits into line. Returns what to send, unless Pi has just that already. */
  async function sync(ctx, moment) {
    const manager = ctx.sessionManager;
    const branch = { ...branchOf(manager, orphans), moment, model: ctx.model?.id };
    const answer = await bridge.project(branch, warnIn(ctx));
    if (!answer) return undefined;
    const known = new Set([...answer.receipts, ...orphans]);
    const unknown = receiptsIn(manager).filter((receipt) => !known.has(receipt));
    if (unknown.length) {
      for (const receipt of unknown) orphans.add(receipt);
      return sync(ctx, moment);
    }
    const wanted = wantedIn(branch, answer.changes);
    return persist(pi, manager, wanted, answer.receipts.at(-1)) ? wanted : undefined;
  }

  // Between requests nothing can leak, and the next request reports what is wrong.
  const syncQuietly = (_event, ctx) => sync(ctx, "rest").then(noResult, noResult);

  const ask = (ctx, op, more) => bridge.ask(op, branchOf(ctx.sessionManager, orphans), more);

  async function call(ctx, tool, id, given) {
    const request = { tool, call_id: id, arguments: given, can_ask: ctx.hasUI };
    let result = await ask(ctx, "call", request);
    while (result.question) {
      const agreed = await ctx.ui.confirm("ctxedit", result.question.text, { signal: ctx.signal });
      result = await ask(ctx, "call", { ...request, answer: { key: result.question.key, agreed } });
    }
    return { content: [{ type: "text", text: result.text }], details: { status: result.status } };
  }

  async function offerTools(ctx) {
    if (hasTools) return;
    for (const tool of await bridge.tools(warnIn(ctx))) {
      const execute = (id, given, _signal, _update, ctx) => call(ctx, tool.name, id, given);
      pi.registerTool({ ...tool, label: tool.name, executionMode: "sequential", execute });
      hasTools = true;
    }
  }

  async function command(ctx, words) {
    try {
      const op = commandIn(words);
      if (op === "clear" || op === "undo") await ctx.waitForIdle();
      const { text } = await ask(ctx, op, { browse: ctx.mode === "tui" });
      if (ctx.isIdle()) await sync(ctx, "rest");
      tell(ctx, text);
    } catch (error) {
      tell(ctx, error.message, "error");
    }
  }

  // Pi goes on after a handler that throws, so each of these has to stop it by other means.
  const guarded = (handler, stop) => async (event, ctx) => {
    try {
      return await handler(event, ctx);
    } catch (error) {
      tell(ctx, error.message, "error");
      return stop(ctx);
    }
  };

  pi.on("session_start", async (event, ctx) => {
    await offerTools(ctx);
    await syncQuietly(event, ctx);
  });
  pi.on("before_agent_start", (_event, ctx) => offerTools(ctx));
  pi.on("turn_end", syncQuietly);
  pi.on("session_compact", syncQuietly);
  pi.on("session_tree", syncQuietly);
  pi.on("session_shutdown", () => bridge.close());

  // The MCP server may connect at any time, so its tools are taken out of each request.
  pi.on("context_with_system", ({ messages }) => {
    for (const message of messages) {
      message.toolsAdded &&= message.toolsAdded.filter(({ name }) => !isMcpTwin(name));
      message.toolsRemoved &&= message.toolsRemoved.filter(({ name }) => !isMcpTwin(name));
    }
  });
  pi.on("tool_call", ({ toolName }) => {
    if (isMcpTwin(toolName)) return { block: true, reason: "Call it without the mcp__ prefix." };
  });

  pi.on(
    "context",
    guarded(
      async (_event, ctx) => {
        const wanted = await sync(ctx, "request");
        return wanted && { messages: [...wanted.values()].flat() };
      },
      (ctx) => {
        ctx.abort();
        return { messages: [] };
      },
    ),
  );

  pi.on(
    "session_before_compact",
    guarded(async ({ preparation }, ctx) => {
      const wanted = await sync(ctx, "aside");
      if (wanted) reviseCompaction(preparation, ctx.sessionManager, wanted);
    }, cancel),
  );

  // A branch's summary is made from its raw entries, those that were compacted away included.
  pi.on(
    "session_before_tree",
    guarded(async ({ preparation: { userWantsSummary, entriesToSummarize: entries } }, ctx) => {
      if (!userWantsSummary) return;
      const branch = branchOf(ctx.sessionManager, orphans, ctx.sessionManager.getBranch());
      const answer = await bridge.project(branch, warnIn(ctx));
      if (!answer?.receipts.length) return;
      const wanted = wantedIn(branch, answer.changes);
      const messages = entries.splice(0).flatMap(({ id }) => wanted.get(id) ?? []);
      for (const message of messages) entries.push({ type: "message", message });
    }, cancel),
  );

  pi.registerCommand("clear", {
    description: "Stop sending this conversation so far to the model",
    handler: (_words, ctx) => command(ctx, "clear"),
  });
  pi.registerCommand("context", {
    description: "Show how much the model receives",
    handler: (_words, ctx) => command(ctx, "context"),
  });
  pi.registerCommand("ctx", {
    description: "See and edit what the model receives; /ctx undo takes back the last change",
    handler: (words, ctx) => command(ctx, words),
  });
}

const noResult = () => undefined;
const cancel = () => ({ cancel: true });
