// What is trimmed, what is safe to drop, and what the router would send with a prompt.

import { get, post } from "../api.js";
import { attempt } from "../changes.js";
import { badge, button, checkbox, note } from "../controls.js";
import { h } from "../dom.js";
import { link } from "../route.js";
import { here, store } from "../store.js";
import { toolName } from "../text.js";
import { estimate, sentence, t } from "../words.js";
import { card, nothing, page, size } from "./page.js";

export function savings() {
  let fresh = false;
  // One element for every drawing, so that a new message does not take away what is being typed.
  const prompt = h("input", {
    type: "text",
    placeholder: t("router.prompt"),
    "aria-label": t("router.prompt"),
    "data-key": "prompt",
    onkeydown: ({ key, isComposing }) => key === "Enter" && !isComposing && section.update(),
  });
  const tools = () =>
    h(
      ".card-tools",
      prompt,
      button(t("router.preview"), () => section.update(), { "data-key": "preview" }),
      checkbox(t("router.fresh"), fresh, (on) => ((fresh = on), section.update())),
    );
  const section = page(
    () =>
      Promise.all([
        get(here("/trimming")),
        get(here("/suggestions")),
        post(here("/route"), { prompt: prompt.value, fresh }),
      ]),
    ([trimmed, review, routed]) => [
      trimming(trimmed),
      suggestions(review),
      router(routed, tools()),
    ],
  );
  section.element.classList.add("savings");
  return section;
}

function trimming({ on, live, message, occasion, calls }) {
  return card(
    t("trim"),
    t("trim.about"),
    switchFor("trim", on, live),
    on &&
      live &&
      h(
        ".card-tools",
        h("strong", sentence(message)),
        occasion && h("span", t(`occasion.${occasion}`)),
      ),
    calls.length > 0 && h("ol.entries.trimmed-calls", calls.toReversed().map(trimmedCall)),
  );
}

const trimmedCall = ({ ref, tool, subject, reason, saved_tokens }) =>
  h(
    "li",
    place(ref),
    h("div", h("strong", `${toolName(tool)} ${subject}`), h("small", t(`trim.${reason}`))),
    size(saved_tokens),
    button(t("trim.whole"), () => attempt({ action: "restore", refs: [ref] }), {
      look: "small",
      "data-key": `whole-${ref}`,
    }),
  );

function switchFor(name, on, live, action = name) {
  const flip = () => attempt({ action, on: !on });
  return h(
    ".card-tools",
    button(t(`${name}.${on ? "stop" : "start"}`), flip, { "data-key": `switch-${name}` }),
    badge(on ? "gain" : "plain", t(on ? "router.on" : "router.off")),
    !live && note("warning", t(`${name}.gateway`), "caution"),
  );
}

function suggestions({ suggestions, saved_tokens, payback, pays }) {
  const verdict = !payback ? "tidy.free" : pays ? "tidy.pays" : "tidy.early";
  return card(
    t("tidy"),
    t("tidy.about"),
    suggestions.length
      ? [
          h(
            ".card-tools",
            button(t(pays ? "tidy.all" : "tidy.anyway"), () => attempt({ action: "tidy" }), {
              look: pays ? "primary" : "",
              "data-key": "tidy",
            }),
            h("span", t(verdict, { tokens: estimate(saved_tokens), requests: payback })),
          ),
          h("ol.entries", suggestions.map(suggestion)),
        ]
      : nothing(t("tidy.none")),
  );
}

const place = (refs) =>
  h("a.ref", { href: link(store.id, "conversation", { ref: refs.split("-")[0] }) }, refs);

const suggestion = ({ ref, tool, subject, cause, by, saved_tokens }) =>
  h(
    "li",
    place(ref),
    h("div", h("strong", `${toolName(tool)} ${subject}`), h("small", t(`cause.${cause}`, { by }))),
    size(saved_tokens),
    button(t("tidy.one"), () => attempt({ action: "tidy", refs: [ref] }), {
      look: "small",
      "data-key": ref,
    }),
  );

function router({ on, live, verdict, sent_tokens, full_tokens, turns }, tools) {
  const sizes = { sent: estimate(sent_tokens), full: estimate(full_tokens) };
  return card(
    t("router"),
    t("router.about"),
    switchFor("router", on, live, "route"),
    tools,
    h(".card-tools", h("strong", t("router.sends", sizes)), h("span", t(`verdict.${verdict}`))),
    h("ol.entries", turns.map(turn)),
  );
}

const turn = ({ refs, opening, tokens, sent, why, words }) =>
  h(
    "li",
    place(refs),
    h(
      "div",
      h(sent ? "strong" : "span.muted", opening),
      h("small", t(`why.${why}`), words.length > 0 && ` · ${words.join(", ")}`),
    ),
    size(tokens),
    badge(sent ? "gain" : "plain", t(sent ? "requests.sent" : "status.left_out")),
  );
