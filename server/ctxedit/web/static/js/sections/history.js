// Every change: who made it, what it saved, and whether it holds.

import { get } from "../api.js";
import { attempt, saving } from "../changes.js";
import { badge, note, smallButton } from "../controls.js";
import { kindLabel } from "../conversation/row.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { here } from "../store.js";
import { ago, clock, sentence, t } from "../words.js";
import { card, nothing, page } from "./page.js";

const TONES = {
  "in force": "gain",
  queued: "edited",
  "next request only": "accent",
  undone: "plain",
};

export const history = () =>
  page(
    () => get(here("/history")),
    (entries) => [
      card(
        t("history"),
        t("history.about"),
        entries.length ? h("ol.entries.history", entries.map(entry)) : nothing(t("history.none")),
      ),
      note("info", t("limits.kept")),
    ],
  );

const subject = (block) =>
  h(
    "p.subject.inline",
    h("span.ref", block.ref),
    kindLabel(block),
    h("span.excerpt", block.excerpt),
  );

function entry({ id, label, actor, place, made_at, saved_tokens, state, subjects }) {
  const holds = state !== "undo" && state !== "undone";
  const undo = () => attempt({ action: "undo", edit: id });
  return h(
    "li",
    { "data-state": state, "data-key": `entry ${id}`, tabindex: -1 },
    h("span.avatar", icon(state === "undo" ? "undo" : actor === "user" ? "user" : "answer")),
    h(
      "div",
      h("strong", sentence(label)),
      subjects.first.map(subject),
      subjects.more > 0 && h("small", t("more", { n: subjects.more })),
      h(
        "small",
        { title: clock(made_at) },
        `${t(`actor.${actor}`)} · ${t(`place.${place}`)} · ${ago(made_at)}`,
      ),
    ),
    h(holds && saved_tokens > 0 ? "span.gain" : "span.muted", saving(saved_tokens)),
    state in TONES && badge(TONES[state], t(`state.${state}`)),
    holds && smallButton(t("undo"), undo, id, { "aria-description": sentence(label) }),
  );
}
