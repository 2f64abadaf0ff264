// What fills the window.

import { button, caution, note } from "../controls.js";
import { h } from "../dom.js";
import { inspection } from "../store.js";
import { passage, toolName } from "../text.js";
import { bar, billed, dial, grid, legend, meter, used } from "../usage.js";
import { askWindow } from "../window.js";
import { compact, estimate, percent, t } from "../words.js";
import { blockLink, card, nothing, page, size } from "./page.js";

const LARGEST = 7;

export const overview = () =>
  page(inspection, (found) => [
    found.effect !== "live" && note("info", t(`effect.${found.effect}.why`), "boxed"),
    found.remote_history && caution(t("usage.remote")),
    summary(found),
    h(
      ".columns",
      card(
        t("usage.title"),
        t("usage.divided"),
        h(".breakdown.inline", grid(found.usage), legend(found.usage)),
      ),
      largest(found),
    ),
    found.compaction &&
      card(
        t("compaction"),
        t("compaction.about", { refs: found.compaction.replaces }),
        found.compaction.summary.map(({ text }) => h(".folded", passage(text))),
      ),
    note("lock", t("limits.permissions")),
  ]);

function summary({ usage, model, saved_tokens, requests, bill }) {
  const setWindow = (label, look) =>
    model && button(t(label), () => askWindow(model, usage.window), { look });
  const last = requests.find((request) => !request.estimated);
  const figure = (label, value, detail, tone) =>
    h(".figure", h("dt", label), h("dd", h("strong", { class: tone }, value), h("small", detail)));
  return h(
    "section.card.summary.inline",
    dial(usage),
    h(
      ".summary-body",
      h(
        "dl.figures",
        figure(
          t("usage.next"),
          used(usage),
          t(
            usage.whole ? (usage.estimated ? "usage.estimated" : "usage.counted") : "usage.partial",
          ),
        ),
        figure(t("usage.window"), usage.window ? compact(usage.window) : t("unknown"), [
          model,
          " ",
          usage.window && setWindow("window.change", "small quiet"),
        ]),
        figure(
          t("usage.savedEach"),
          saved_tokens ? estimate(saved_tokens) : "0",
          saved_tokens
            ? t("usage.smaller", { part: percent(saved_tokens / (saved_tokens + usage.used)) })
            : t("usage.noEdits"),
          saved_tokens ? "gain" : null,
        ),
        figure(
          t("requests.cached"),
          last?.cached_tokens == null ? "–" : compact(last.cached_tokens),
          last ? t("usage.ofLast", { tokens: compact(last.sent_tokens) }) : t("usage.unreported"),
        ),
      ),
      bar(usage),
      billed(bill),
      !usage.window && h("p.muted", t("usage.configure"), " ", setWindow("window.set", "small")),
    ),
  );
}

function largest({ tools }) {
  const outputs = tools.outputs.toSorted((a, b) => b.tokens - a.tokens).slice(0, LARGEST);
  const line = ({ ref, name, tokens }) =>
    blockLink(
      ref,
      h("span.title", toolName(name)),
      meter("results", tokens / outputs[0].tokens),
      size(tokens),
    );
  return card(
    t("usage.largest"),
    t("usage.largestAbout"),
    outputs.length ? h(".lines", outputs.map(line)) : nothing(),
  );
}
