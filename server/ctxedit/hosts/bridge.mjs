// The adapters' end of `ctxedit bridge`, which holds every rule. Setup puts this file and
// wiring.json beside each adapter. The requests are described in service/tools/native_bridge.py.
import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const VERSION = 1;
const PATIENCE_MS = 60_000;

/** The request for the words after /ctx. Throws if they are no command. */
export function commandIn(words) {
  const op = words.trim() || "editor";
  if (["editor", "clear", "undo", "context"].includes(op)) return op;
  throw new Error("ctxedit: use /ctx, /ctx clear, /ctx undo or /ctx context.");
}

// The MCP server's tools, which the adapter's own replace.
export const isMcpTwin = (name) => name.startsWith("mcp__ctxedit__");

export class Bridge {
  #host;
  #wiring = JSON.parse(readFileSync(new URL("wiring.json", import.meta.url), "utf8"));
  #python;
  #warned;
  #queue = Promise.resolve();

  constructor(host) {
    this.#host = host;
  }

  /** `branch` has `session`, `forked_from`, `started_at`, `history` and `context`. */
  ask(op, branch = {}, more = {}) {
    const answer = this.#queue.then(() => this.#exchange({ op, ...branch, ...more }));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  /** The tools' definitions. None, if Python has failed. */
  async tools(warn) {
    try {
      return (await this.ask("tools")).tools;
    } catch (error) {
      this.#warnOnce(warn, error.message);
      return [];
    }
  }

  /** What to change in a request. Null: Python has failed, and the chat has no edits to lose. */
  async project(branch, warn) {
    try {
      // Asking twice does no harm, and gets past a process that has only just died.
      return await this.ask("project", branch).catch(() => this.ask("project", branch));
    } catch (error) {
      return this.giveUp(error.message, branch, warn);
    }
  }

  /** For a request that cannot be projected. Throws if the chat has edits; else gives null. */
  async giveUp(cause, branch, warn) {
    if (await this.#mayHaveEdits(branch)) {
      throw new Error(`${cause} This chat has edits, so nothing was sent to the model.`);
    }
    this.#warnOnce(warn, `${cause} This chat has no edits, so it goes on without ctxedit.`);
    return null;
  }

  close() {
    this.#python?.close();
    this.#python = undefined;
  }

  #warnOnce(warn, text) {
    if (text !== this.#warned) warn(text);
    this.#warned = text;
  }

  async #exchange({ history = [], ...request }) {
    if (!this.#python?.alive) this.#python = new Python(this.#wiring);
    const python = this.#python;
    const differs = history.findIndex(({ id }, index) => id !== python.ids[index]);
    const known = python.session !== request.session ? 0 : differs < 0 ? history.length : differs;
    python.ids = [];
    const line = { version: VERSION, host: this.#host, known, history: history.slice(known) };
    const answer = JSON.parse(await python.ask(JSON.stringify({ ...line, ...request })));
    if (answer.error) throw new Error(`ctxedit: ${answer.error}`);
    python.session = request.session;
    python.ids = history.map(({ id }) => id);
    return answer;
  }

  async #mayHaveEdits(branch) {
    // A process that has just died or hung is not waited for once more.
    if (this.#python?.alive === false) return this.#lookInStore(branch);
    return this.ask("edited", branch).then(
      ({ edited }) => edited,
      () => this.#lookInStore(branch),
    );
  }

  // The one look into the store, for when Python cannot answer. In doubt, there are edits.
  async #lookInStore({ session, forked_from }) {
    let store;
    try {
      const made = editsInIndex(join(dirname(this.#wiring.store), "edited"));
      if (!existsSync(this.#wiring.store)) return made.length > 0;
      const { DatabaseSync } = await import("node:sqlite");
      store = new DatabaseSync(this.#wiring.store, { readOnly: true });
      // Only Python can tell whose a lost edit was.
      const edit = store.prepare("SELECT 1 FROM edits WHERE id = ?");
      if (made.some((id) => !edit.get(id))) return true;
      const query = `SELECT count(*) AS seen, count(edits.id) AS edits
        FROM sessions LEFT JOIN edits USING (conversation) WHERE session IN (?, ?)`;
      const kin = [session, forked_from].map((id) => `${this.#host}:${id}`);
      const { seen, edits } = store.prepare(query).get(...kin);
      // A fork of a chat that the store has not seen may stem from any edited one.
      return forked_from && !seen ? made.length > 0 : edits > 0;
    } catch {
      return true;
    } finally {
      store?.close();
    }
  }
}

/** The ids of all acknowledged edits, which store/edited.py keeps as the names of files. */
function editsInIndex(folder) {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.flatMap((name) => name.match(/^(.+)\.edit$/)?.[1] ?? []).map(decodeURIComponent);
}

class Python {
  alive = true;
  // The history that it has been told.
  session;
  ids = [];
  #child;
  #waiting;
  #output = "";
  #complaint = "";

  constructor({ command, args, env }) {
    const child = spawn(command, args, { env: { ...process.env, ...env }, windowsHide: true });
    this.#child = child;
    child.on("error", (error) => this.#fail(`cannot start ${command} (${error.code})`));
    child.on("exit", () => (this.alive = false));
    child.on("close", (status, signal) => {
      const cause = this.#complaint.trim().split("\n").at(-1) || (signal ?? `status ${status}`);
      this.#fail(`its Python process ended (${cause})`);
    });
    child.stdin?.on("error", () => {});
    child.stderr?.setEncoding("utf8").on("data", (text) => {
      this.#complaint = (this.#complaint + text).slice(-1000);
    });
    child.stdout?.setEncoding("utf8").on("data", (text) => {
      this.#output += text;
      if (text.endsWith("\n")) this.#waiting?.resolve(this.#output);
    });
    // Only the timer of a waiting request keeps the host from exiting.
    for (const handle of [child, ...(child.stdio ?? [])]) handle?.unref?.();
  }

  ask(line) {
    const timer = setTimeout(() => this.#fail("its Python process does not answer"), PATIENCE_MS);
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#output = "";
      this.#child.stdin?.write(`${line}\n`);
    }).finally(() => clearTimeout(timer));
  }

  close() {
    this.#child.stdin?.end();
  }

  #fail(cause) {
    this.alive = false;
    this.#child.kill();
    this.#waiting?.reject(new Error(`ctxedit: ${cause}. Reinstall it, or run \`ctxedit doctor\`.`));
  }
}
