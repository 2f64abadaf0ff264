// Making a change, and saying beforehand what it would do.

import { newest, post } from "./api.js";
import { caution, complain, note, refusalNote, toast, toasts } from "./controls.js";
import { fill, h } from "./dom.js";
import { here, refresh, store } from "./store.js";
import { diff } from "./text.js";
import { estimate, sentence, t } from "./words.js";

const MOST_DIFFERENCES = 30;

export const preview = (action) => post(here("/preview"), { action });

/** `version` is that of the view on which the user decided. Throws the refusal, if there is one. */
export async function apply(
  action,
  { version = store.open.version, once = false, to = here("/changes") } = {},
) {
  const done = await post(to, { action, version, once }).finally(refresh);
  // By then another chat may be open, or another change be the latest.
  const undo = () => attempt({ action: "undo", edit: done.edit }, { version: null, to });
  const mayUndo = done.changes_anything && action.action !== "undo";
  const details = [
    done.queued && t("state.queued"),
    once && t("state.next request only"),
    done.changes_anything && saving(done.saved_tokens),
    // A quick key can come before the preview does.
    ...done.remarks.filter(({ id }) => id === "remark.pinnedGoes").map(sentence),
    ...done.warnings.slice(0, 1).map(warningText),
  ];
  toast(
    done.changes_anything
      ? [h("strong", sentence(done.label)), details.map((text) => text && ` · ${text}`)]
      : done.remarks.map(sentence).join(" "),
    mayUndo && { label: t("undo"), run: undo },
  );
  return done;
}

export const attempt = (action, options) => apply(action, options).catch(complain);

/** Changes the editor's view alone. `verb`: hide, unhide or undo. */
export function changeView(verb, refs = null, to = here("/view")) {
  fill(toasts);
  return post(to, { verb, refs }).catch(complain).finally(refresh);
}

export const saving = (tokens) =>
  tokens !== 0 &&
  t(tokens > 0 ? "impact.saves" : "impact.adds", {
    n: Math.abs(tokens),
    tokens: estimate(Math.abs(tokens)),
  });

/** An element that follows an action while the user is still shaping it. `pause` is in ms. */
export function impact({ differences = false, code = false, lead = "", pause = 120 } = {}) {
  const element = h(".impact.stack", { "aria-live": "polite" });
  let timer;
  let [wanted, running] = [null, Promise.resolve()];
  // One at a time, and only the newest: on a long conversation they would pile up at the server.
  const ask = newest((action) => {
    wanted = action;
    return (running = running
      .catch(() => {})
      .then(() => action && action === wanted && preview(action)));
  });
  const show = (action) => {
    clearTimeout(timer);
    element.ariaBusy = true;
    const settle = (content) => (fill(element, content).ariaBusy = false);
    const described = (found) =>
      found && [effects(found, lead), differences && differencesIn(found, code)];
    timer = setTimeout(() => ask(action).then(described, refusalNote).then(settle), pause);
  };
  return { element, show };
}

const warningText = (warning) => t(warning.term ? "impact.cites" : "impact.rests", warning);

function effects(found, lead) {
  const { saved_tokens, uncached_tokens: lost } = found;
  const cache = t(lost ? "impact.cache" : "impact.noCache", { tokens: estimate(lost) });
  return [
    found.changes_anything &&
      h(
        "p.figures.fine",
        lead && h("span", lead),
        h("strong", saving(saved_tokens) || t("impact.same")),
        h("span", { title: t("impact.cacheWhy") }, cache),
      ),
    found.remarks.map((remark) => note("info", sentence(remark))),
    found.warnings.map((warning) => caution(warningText(warning))),
  ];
}

function differencesIn({ differences }, code) {
  const more = differences.length - MOST_DIFFERENCES;
  const one = ({ ref, before, after }) =>
    h(".difference", h("span.ref", ref), diff(before, after, { code }));
  return (
    differences.length > 0 &&
    h(
      ".differences",
      { tabindex: 0, role: "group", "aria-label": t("impact.differences") },
      differences.slice(0, MOST_DIFFERENCES).map(one),
      more > 0 && h("p.muted", t("more", { n: more })),
    )
  );
}
