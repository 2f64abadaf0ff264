// Running a prompt on several branches or snapshots, and the results side by side.

import { get, post } from "../api.js";
import {
  alertNote,
  badge,
  button,
  caution,
  checkbox,
  complain,
  field,
  note,
  segmented,
  smallButton,
} from "../controls.js";
import { h } from "../dom.js";
import { STAY, confirmDeletion, formDialog, textInput } from "../forms.js";
import { here, store } from "../store.js";
import { diff, passage } from "../text.js";
import { ago, clock, language, number, percent, sentence, t } from "../words.js";
import { rows, snapshotCard } from "./branches.js";
import { card, cardTools, nothing, page } from "./page.js";

const POLL_MILLISECONDS = 700;
const MOST_FAILURES = 3;

/** With an `intro`, what needs no conversation: importing snapshots, and comparing them. */
export function compare(intro) {
  let [chosen, timer, gone] = ["", 0, false];
  // For each comparison and arm, the run whose answer is shown.
  const picked = new Map();
  const isOwn = ({ conversations }) => !store.id || conversations.includes(store.id);

  async function read() {
    clearTimeout(timer);
    const all = await get("comparisons");
    if (!all.some(({ id }) => id === chosen)) chosen = all.find(isOwn)?.id ?? "";
    const open = chosen && (await get(`comparisons/${chosen}`));
    const snapshots = intro && (await get("snapshots"));
    clearTimeout(timer);
    if ((open.running || open.elsewhere) && !gone)
      timer = setTimeout(section.recheck, POLL_MILLISECONDS);
    return { all, open, snapshots };
  }

  function show(id) {
    chosen = id;
    section.update();
    if (id) section.element.scrollTop = 0;
  }

  const section = page(read, ({ all, open, snapshots }) => {
    const [own, others] = [all.filter(isOwn), all.filter((each) => !isOwn(each))];
    return [
      intro && [intro, snapshotCard(snapshots, section.update)],
      (!intro || snapshots.length > 0) &&
        card(
          t("section.compare"),
          t("versus.about"),
          cardTools(
            button(t("versus.new"), () => design(show).catch(complain), { look: "small primary" }),
          ),
        ),
      open && [results(open, section.update), answers(open.report, picked, section.update)],
      own.length > 0 && saved(t("versus.saved"), own, chosen, show),
      others.length > 0 && saved(t("versus.others"), others, chosen, show),
    ];
  });
  return { ...section, followsStore: true, leave: () => (gone = true) };
}

async function design(show) {
  const { branches, snapshots } = store.id
    ? await get(here("/branches"))
    : { branches: [], snapshots: await get("snapshots") };
  const active = branches.find((each) => each.active)?.name;
  const ticked = {
    branches: new Set(active ? [active === "main" ? "original" : "main", active] : []),
    snapshots: new Set(active ? [] : [snapshots[0]?.name]),
  };
  const tick = (kind, name, label) =>
    checkbox(label, ticked[kind].has(name), (on) => ticked[kind][on ? "add" : "delete"](name));
  const prompts = h(".prompts");
  const addPrompt = () =>
    prompts.append(
      field(t("versus.prompt"), h("textarea", { rows: 2, placeholder: t("versus.latest") })),
    );
  addPrompt();
  const runs = h("input", { type: "number", min: 1, max: 1000, value: 5, required: true });
  const expect = textInput();

  async function submit() {
    const wish = {
      conversation: store.id,
      branches: [...ticked.branches],
      snapshots: [...ticked.snapshots],
      prompts: [...prompts.querySelectorAll("textarea")].map(({ value }) => value).filter(Boolean),
      runs: runs.valueAsNumber,
      expect: expect.value,
    };
    const found = await post("estimate", wish);
    // The first form stays open below this one, so that going back loses nothing.
    const started = await formDialog({
      title: t("versus.estimate"),
      fields: forecast(found),
      verb: t("versus.run"),
      submit: () => post(`comparisons/${found.id}/start`, {}).then(show),
    });
    return started || STAY;
  }

  formDialog({
    title: t("versus.new"),
    wide: true,
    fields: [
      h(
        ".options",
        { role: "group", "aria-label": t("versus.arms") },
        branches.map(({ name }) => tick("branches", name, name)),
        snapshots.map(({ name }) => tick("snapshots", name, t("versus.snapshot", { name }))),
      ),
      prompts,
      h("p", smallButton(t("versus.addPrompt"), addPrompt)),
      h(".pair.judging", field(t("versus.expect"), expect), field(t("versus.runs"), runs)),
      note("info", t("versus.commands")),
    ],
    verb: t("versus.estimate"),
    submit,
  });
}

const money = (amount, currency) =>
  amount.toLocaleString(language(), {
    maximumSignificantDigits: 3,
    ...(currency && { style: "currency", currency }),
  });
/** A label is a branch's name or `snapshot NAME`, and may end with `, prompt N`. */
const armName = (label) =>
  label
    .replace(/^snapshot (\S+?)(?=,|$)/, (_, name) => t("versus.snapshot", { name }))
    .replace(/, prompt (\d+)$/, (_, n) => ` · ${t("versus.prompt")} ${n}`);
const armNames = (labels) => labels.map(armName).join(" | ");
const whole = (amount) => number(Math.round(amount));

const forecast = (found) => [
  h("p", h("strong", armNames(found.arms)), ` · ${t("versus.times", { n: found.runs })}`),
  h("dl.setup", promptFacts(found.prompts)),
  h("p", t("versus.tokens", { input: found.input_tokens, output: found.output_tokens })),
  h(
    "p",
    found.cost === null
      ? t("versus.unpriced", { models: found.unpriced.join(", ") })
      : t("versus.about.cost", { cost: money(found.cost, found.currency) }),
    found.most !== null && ` ${t("versus.most", { cost: money(found.most, found.currency) })}`,
  ),
  factors(found.factors, found.arms.length),
  cautions(found.remarks),
  found.runs < found.fewest_runs && caution(t("versus.fewest", { n: found.fewest_runs })),
];

const cautions = (said) => said.map((each) => caution(sentence(each)));

const fact = (name, value) => [h("dt.muted", name), h("dd", { dir: "auto" }, value)];

const promptFacts = (prompts) =>
  prompts.map((text) => fact(t("versus.prompt"), h("div", { tabindex: 0 }, text)));

const chatName = (id, title) => (title === undefined ? t("versus.elsewhere", { id }) : title || id);

/** What was asked, of which conversation, and what counted as a pass. */
const setup = ({ conversations, prompts, expect, check, made_at }, titles) =>
  h(
    "dl.setup",
    conversations.map((id) => fact(t("versus.conversation"), chatName(id, titles[id]))),
    promptFacts(prompts),
    expect && fact(t("versus.pattern"), h("code", expect)),
    check && fact(t("versus.check"), h("code", check)),
    fact(t("versus.made"), clock(made_at)),
  );

function factors(names, arms) {
  const word = (name) =>
    name.startsWith("parameter ") ? name.split(" ")[1] : t(`versus.factor.${name}`);
  const list = new Intl.ListFormat(language(), { style: "narrow" }).format(names.map(word));
  if (names.length === 1) return note("info", t("versus.oneFactor", { list }));
  const warning = names.length ? t("versus.factors", { list }) : t("versus.noFactor");
  return arms > 1 && caution(warning);
}

function results({ report, running, elsewhere, halt, waiting, titles }, update) {
  const { id, arms, verdict, finished, planned } = report;
  const order = (verb) => () => post(`comparisons/${id}/${verb}`, {}).catch(complain).then(update);
  const line = (title, cell) =>
    h(
      "tr",
      h("th", { scope: "row" }, title),
      arms.map((arm) => h("td", cell(arm))),
    );
  const counted = (arm, found, show) => [arm.estimated && "≈", interval(found, show)];
  const mayResume = finished < planned && !running && !elsewhere;
  const cost = (amount) => money(amount, report.currency);
  const failures = arms.flatMap(({ runs }) => runs.flatMap(({ error }) => error || []));
  const [p, threshold] = [verdict.p, verdict.threshold].map((value) => value?.toPrecision(2));
  return card(
    armNames(arms.map(({ label }) => label)),
    "",
    setup(report, titles),
    finished < planned &&
      cardTools(
        h("progress", { max: planned, value: finished, "aria-label": t("versus.runs") }),
        t("versus.progress", { finished, planned }),
        running && smallButton(t("versus.stop"), order("stop")),
        mayResume && smallButton(t("versus.resume"), order("resume")),
      ),
    elsewhere && note("info", t("versus.runningAlready")),
    mayResume && note("info", t("versus.asFrozen")),
    halt && alertNote(sentence(halt)),
    waiting && h("div", { role: "status" }, cautions([waiting])),
    cautions([...new Set(failures)].slice(0, MOST_FAILURES)),
    note(
      verdict.kind === "winner" ? "check" : "info",
      t(`versus.verdict.${verdict.kind}`, { name: armName(verdict.winner ?? ""), p, threshold }),
    ),
    factors(report.factors, arms.length),
    cautions(report.remarks),
    h(
      ".sideways",
      { tabindex: 0 },
      h(
        "table.versus",
        h(
          "tr",
          h("td"),
          arms.map(({ label }) => h("th", { scope: "col" }, armName(label))),
        ),
        line(t("versus.passed"), (arm) => [
          arm.checked > 0 && `${arm.passes}/${arm.checked} = `,
          interval(arm.pass_rate, percent),
        ]),
        line(t("versus.input"), (arm) => counted(arm, arm.input_tokens, whole)),
        line(t("versus.output"), (arm) => counted(arm, arm.output_tokens, whole)),
        line(t("versus.cost"), (arm) =>
          arm.cost || !arm.finished ? counted(arm, arm.cost, cost) : t("unknown"),
        ),
        line(t("versus.seconds"), (arm) => interval(arm.seconds, (value) => value.toFixed(2))),
        arms.some(({ failed }) => failed) && line(t("versus.failed"), ({ failed }) => failed),
      ),
    ),
    h("p.caption.tiny", t("versus.intervals")),
  );
}

function interval(found, show) {
  if (!found) return "–";
  const spread = found.low !== null && show(found.low) !== show(found.high);
  return [show(found.value), spread && h("small", ` (${show(found.low)}–${show(found.high)})`)];
}

function answers({ id, arms }, picked, update) {
  const key = (index) => `${id} ${index}`;
  const shown = arms.map(
    ({ runs, typical }, index) =>
      runs.find((run) => run.number === (picked.get(key(index)) ?? typical)) ?? runs[0],
  );
  const mark = ({ error, passed }) => (error ? " !" : passed === null ? "" : passed ? " ✓" : " ✗");
  const column = ({ label, runs }, index) => {
    const run = shown[index];
    const options = runs.map((each) => [each.number, each.number + mark(each)]);
    const choose = (value) => (picked.set(key(index), value), update());
    return h(
      "section.stack",
      h("h3", armName(label)),
      run ? [segmented(label, options, run.number, choose), answer(run)] : nothing(),
      index > 0 &&
        shown[0]?.answer &&
        run?.answer && [
          h("h3", t("versus.against", { name: armName(arms[0].label) })),
          shown[0].answer === run.answer
            ? nothing(t("versus.sameAnswer"))
            : diff(shown[0].answer, run.answer),
        ],
    );
  };
  return card(t("versus.answers"), t("versus.typical"), h(".answers", arms.map(column)));
}

const answer = ({ error, answer, code_diff, check_output }) => [
  error ? h("p.danger", sentence(error)) : passage(answer),
  code_diff && [h("h3", t("versus.code")), passage(code_diff, { code: true })],
  check_output && [h("h3", t("versus.check")), passage(check_output, { code: true })],
];

function saved(heading, all, chosen, show) {
  const titleOf = (source) => store.conversations.find(({ id }) => id === source)?.title || source;
  const remove = (id) => () =>
    confirmDeletion(id, () => post(`comparisons/${id}/delete`, {}).then(() => show("")));
  function entry({ id, arms, made_at, finished, planned, conversations, prompt }) {
    const others = conversations.filter((source) => source !== store.id).map(titleOf);
    return h(
      "li",
      h(
        "div",
        h("strong", armNames(arms)),
        h("small.title", [...others, prompt].filter(Boolean).join(" · ")),
        h("small", `${id} · ${ago(made_at)} · ${t("versus.progress", { finished, planned })}`),
      ),
      h(
        "span.actions.inline",
        smallButton(t("branches.delete"), remove(id), `delete ${id}`),
        id === chosen
          ? badge("accent", t("versus.shown"))
          : smallButton(t("versus.show"), () => show(id), id),
      ),
    );
  }
  return card(heading, "", rows(all.map(entry)));
}
