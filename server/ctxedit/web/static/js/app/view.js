// The MCP App. It changes nothing itself: a button puts a request into the chat, as the user's.

import { fill, h } from "../dom.js";
import { grid, legend, ring, usedOfWindow } from "../usage.js";
import { closestLanguage, estimate, percent, sentence, speak, t } from "../words.js";
import { connect, request } from "./bridge.js";

const WORDS = JSON.parse(document.getElementById("words").textContent);
const view = document.body.appendChild(h("main.stack"));
const app = { context: {}, mayAsk: false, result: null };

function update(news) {
  const { context, result } = Object.assign(app, news);
  const code = closestLanguage([context.locale, ...navigator.languages]);
  speak(code, WORDS[code]);
  document.documentElement.dataset.theme = context.theme ?? "";
  const picture = result?._meta?.["ctxedit/picture"];
  const text = result?.content?.map((part) => part.text ?? "").join("\n");
  fill(view, picture ? draw(picture) : h("p.passage.muted", text ?? t("app.waiting")));
}

function draw({ effect, usage, largest, changes }) {
  const fullness = usage.window
    ? `${percent(usage.used / usage.window)} ${t("usage.full")}`
    : t("usage.unknown");
  return [
    h(
      "header.inline",
      ring(usage),
      h("div", h("h1", usedOfWindow(usage)), h("small", fullness)),
      h(
        "span.badge",
        { "data-tone": effect === "soft" ? "edited" : "gain" },
        t(`effect.${effect}`),
      ),
    ),
    effect === "soft" && h("p.muted", t("effect.soft.why")),
    h(".breakdown.inline", grid(usage), legend(usage)),
    h(
      "section",
      h("h2.tiny", t("app.largest")),
      h(
        "ul",
        largest.map((block) => largeBlock(block, effect)),
      ),
    ),
    changes.length > 0 &&
      h("section", h("h2.tiny", t("state.in force")), h("p", changes.map(sentence).join(" · "))),
    h("small", t("app.more")),
  ];
}

function largeBlock({ ref, kind, tokens, name }, effect) {
  async function onclick() {
    ask.disabled = true;
    const answer = await request("ui/message", {
      role: "user",
      content: [{ type: "text", text: t("app.exclude", { ref }) }],
    }).catch(() => ({ isError: true }));
    if (answer.isError) ask.disabled = false;
    else fill(ask, t("app.asked"));
  }
  const ask = h("button.button.small", { type: "button", onclick }, t("app.ask"));
  const isOffered = app.mayAsk && effect !== "soft" && kind === "result";
  return h(
    "li.inline",
    h("span.ref", ref),
    h("span.title", name || t(`kind.${kind}`)),
    isOffered && ask,
    h("span.size", estimate(tokens)),
  );
}

connect(
  {
    "ui/notifications/tool-result": (result) => update({ result }),
    "ui/notifications/tool-cancelled": () =>
      update({ result: { content: [{ text: t("reason.unavailable") }] } }),
    "ui/notifications/host-context-changed": (changed) =>
      update({ context: { ...app.context, ...changed } }),
  },
  ({ hostContext = {}, hostCapabilities }) =>
    update({ context: hostContext, mayAsk: Boolean(hostCapabilities?.message) }),
);
