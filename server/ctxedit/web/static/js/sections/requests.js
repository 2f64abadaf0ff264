// What each request cost, and the exact bytes of the last and the next.

import { get, newest } from "../api.js";
import { badge, button, checkbox, copyButton, note, refusalNote, segmented } from "../controls.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { here, inspection } from "../store.js";
import { passage, prettyJson } from "../text.js";
import { billed } from "../usage.js";
import { clock, estimate, number, t } from "../words.js";
import { blockHref, card, cardTools, nothing, page } from "./page.js";

const CHARTED = 60;
const LISTED_AT_FIRST = 8;

export function requests() {
  const body = bodyViewer();
  let listed = LISTED_AT_FIRST;
  const showAll = () => ((listed = Infinity), section.update());
  const section = page(inspection, ({ requests: rows, proof, bill }) => {
    body.update();
    const more =
      rows.length > listed &&
      h(
        ".card-foot",
        button(t("requests.all", { n: rows.length }), showAll, { look: "small quiet" }),
      );
    return [
      proof && proofCard(proof),
      card(
        t("requests"),
        t("requests.about"),
        rows.length
          ? [billed(bill), chart(rows), table(rows.slice(0, listed)), more]
          : nothing(t("unseen")),
      ),
      body.element,
    ];
  });
  return section;
}

/** Whether the requests since the latest change held any of the removed text. */
function proofCard({ clean, came_back, taken_out }) {
  const [tone, symbol, headline] = came_back.length
    ? ["danger", "warning", t("proof.back")]
    : clean
      ? ["gain", "check", t("proof.clean", { n: clean })]
      : ["plain", "clock", t("proof.waiting")];
  const finding = ({ road, ref }) =>
    h(
      "li.inline",
      h("span", t(advice(road, ref), { ref, road: t(`road.${road}`) })),
      ref && h("a.button.small", { href: blockHref(ref), "data-key": ref }, t("proof.go", { ref })),
    );
  const taken = (road) => h("li.inline", h("span", t("proof.taken", { road: t(`road.${road}`) })));
  const details = [...came_back.map(finding), ...taken_out.map(taken)];
  return h(
    "section.card.proof",
    h(`h2.${tone}`, icon(symbol), headline),
    details.length > 0 && h("ul", details),
  );
}

const advice = (road, ref) =>
  !ref ? "proof.inApp" : road === "attachment" ? "proof.detach" : "proof.remove";

function chart(rows) {
  const shown = rows.slice(0, CHARTED).reverse();
  const highest = Math.max(1, ...shown.map((row) => row.sent_tokens + row.saved_tokens));
  const piece = (name, tokens) =>
    tokens > 0 && h("i", { "data-piece": name, style: { height: `${(100 * tokens) / highest}%` } });
  const column = (row) =>
    h(
      "span",
      { title: `${clock(row.at)} · ${number(row.sent_tokens)}` },
      piece("saved", row.saved_tokens),
      piece("fresh", row.sent_tokens - row.cached_tokens),
      piece("cached", row.cached_tokens),
    );
  return [
    h(".chart", { role: "img", "aria-label": t("requests.chart") }, shown.map(column)),
    h(
      "ul.chart-key.tiny",
      ["cached", "fresh", "saved"].map((name) =>
        h("li", h("i", { "data-piece": name }), t(`requests.${name}`)),
      ),
    ),
  ];
}

function table(rows) {
  const count = (value) => (value === null ? "–" : number(value));
  const line = (row) =>
    h(
      "tr",
      h("td", clock(row.at), " ", outcome(row.status), " ", checked(row.came_back)),
      h("td", row.estimated ? estimate(row.sent_tokens) : number(row.sent_tokens)),
      h(row.saved_tokens ? "td.gain" : "td", row.saved_tokens ? estimate(row.saved_tokens) : "–"),
      h("td", count(row.cached_tokens)),
      h("td", count(row.output_tokens)),
    );
  const heads = ["time", "sent", "saved", "cached", "output"].map((name) =>
    h("th", { scope: "col" }, t(`requests.${name}`)),
  );
  return h("table", h("thead", h("tr", heads)), h("tbody", rows.map(line)));
}

function checked(findings) {
  if (!findings) return null;
  const roads = new Set(findings.map(({ road }) => t(`road.${road}`)));
  const mark = roads.size
    ? badge("excluded", t("proof.row.back"))
    : badge("gain", t("proof.row.clean"));
  return Object.assign(mark, { title: [...roads].join(" · ") });
}

function outcome(status) {
  if (status === null) return badge("accent", t("requests.streaming"));
  if (status === 0) return badge("excluded", t("requests.unanswered"));
  return status >= 400 && badge("excluded", t("requests.refused", { status: String(status) }));
}

/** A body that is being read stays as it is. A newer one is offered. */
function bodyViewer() {
  const [content, offer] = [h("div"), h("span")];
  let [which, indented, body] = ["last", true];
  const ask = newest(() => get(here("/request"), { which }));
  const failed = (refusal) => fill(content, refusalNote(refusal));
  const load = () => ask().then(show, failed);

  function show(found) {
    body = found;
    fill(offer);
    if (!body) return fill(content, nothing(t("unseen")));
    fill(
      content,
      h(
        ".request-line.card-tools.inline",
        h("code", `POST ${body.path}`),
        badge(
          body.projected ? "edited" : "plain",
          t(body.projected ? "body.projected" : "body.untouched"),
        ),
      ),
      which === "next" && note("info", t("body.preview")),
      h(".folded", passage(indented ? prettyJson(body.text) : body.text, { code: true })),
    );
  }

  const choices = ["last", "next"].map((name) => [name, t(`body.${name}`)]);
  const element = card(
    t("body"),
    t("body.about"),
    cardTools(
      segmented(t("body"), choices, which, (name) => ((which = name), load())),
      offer,
      checkbox(t("body.indent"), indented, (on) => ((indented = on), show(body))),
      copyButton(() => body?.text ?? ""),
    ),
    content,
  );
  const offerNewer = (found) =>
    found?.text !== body.text &&
    fill(offer, button(t("body.newer"), load, { look: "small primary" }));
  return { element, update: () => (body ? ask().then(offerNewer, failed) : load()) };
}
