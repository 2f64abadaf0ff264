// What is trimmed, what is safe to drop, and what the router would send with a prompt.

import { get, post } from "../api.js";
import { attempt } from "../changes.js";
import { badge, button, caution, checkbox, smallButton } from "../controls.js";
import { h } from "../dom.js";
import { here } from "../store.js";
import { toolName } from "../text.js";
import { estimate, sentence, t } from "../words.js";
import { blockHref, card, cardTools, nothing, page, size } from "./page.js";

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
    cardTools(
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
      cardTools(h("strong", sentence(message)), occasion && h("span", t(`occasion.${occasion}`))),
    calls.length > 0 && h("ol.entries.trimmed-calls", calls.toReversed().map(trimmedCall)),
  );
}

function trimmedCall(call) {
  const restore = () => attempt({ action: "restore", refs: [call.ref] });
  const control = smallButton(t("trim.whole"), restore, `whole-${call.ref}`);
  return callEntry(call, t(`trim.${call.reason}`), control);
}

function switchFor(name, on, live, action = name) {
  const flip = () => attempt({ action, on: !on });
  return cardTools(
    button(t(`${name}.${on ? "stop" : "start"}`), flip, { "data-key": `switch-${name}` }),
    badge(on ? "gain" : "plain", t(on ? "router.on" : "router.off")),
    !live && caution(t(`${name}.gateway`)),
  );
}

function suggestions({ suggestions, saved_tokens, payback, pays }) {
  const verdict = !payback ? "tidy.free" : pays ? "tidy.pays" : "tidy.early";
  return card(
    t("tidy"),
    t("tidy.about"),
    suggestions.length
      ? [
          cardTools(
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

function entry(refs, heading, reason, tokens, control) {
  const place = h("a.ref", { href: blockHref(refs.split("-")[0]) }, refs);
  return h("li", place, h("div", heading, h("small", reason)), size(tokens), control);
}

const callEntry = ({ ref, tool, subject, saved_tokens }, reason, control) =>
  entry(ref, h("strong", `${toolName(tool)} ${subject}`), reason, saved_tokens, control);

function suggestion(call) {
  const drop = () => attempt({ action: "tidy", refs: [call.ref] });
  const control = smallButton(t("tidy.one"), drop, call.ref);
  return callEntry(call, t(`cause.${call.cause}`, { by: call.by }), control);
}

function router({ on, live, verdict, sent_tokens, full_tokens, turns }, tools) {
  const sizes = { sent: estimate(sent_tokens), full: estimate(full_tokens) };
  return card(
    t("router"),
    t("router.about"),
    switchFor("router", on, live, "route"),
    tools,
    cardTools(h("strong", t("router.sends", sizes)), h("span", t(`verdict.${verdict}`))),
    h("ol.entries", turns.map(turn)),
  );
}

const turn = ({ refs, opening, tokens, sent, why, words }) =>
  entry(
    refs,
    h(sent ? "strong" : "span.muted", opening),
    [t(`why.${why}`), words.length > 0 && ` · ${words.join(", ")}`],
    tokens,
    badge(sent ? "gain" : "plain", t(sent ? "requests.sent" : "status.left_out")),
  );
