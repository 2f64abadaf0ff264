// The branches, the active one's skills and tools, and the snapshots.

import { address, get, post } from "../api.js";
import { apply, attempt } from "../changes.js";
import { badge, caution, complain, dialog, field, note, smallButton, toast } from "../controls.js";
import { h } from "../dom.js";
import { confirmDeletion, formDialog, textInput } from "../forms.js";
import { here, store } from "../store.js";
import { diff } from "../text.js";
import { ago, estimate, sentence, t } from "../words.js";
import { card, cardTools, nothing, page } from "./page.js";

const MOST_DIFFERENCES = 200;
const TONES = { off: "excluded", edited: "edited", added: "gain" };

export function branches() {
  const section = page(
    () => get(here("/branches")),
    (found) => [
      branchCard(found.branches),
      snapshotCard(found.snapshots, section.update),
      gearCard(found.gear, found.branches.find(({ active }) => active).name),
    ],
  );
  return { ...section, followsStore: true };
}

/** A button that says which row it belongs to. */
const rowButton = (label, name, run) =>
  smallButton(label, run, `${label} ${name}`, { "aria-label": `${label}: ${name}` });

export const rows = (items) => h("ol.entries.rows", items);

const row = (name, about, ...rest) =>
  h(
    "li",
    h("div", h("strong", name), about && h("small.title", { title: about }, about)),
    h("span.actions.inline", rest),
  );

const branchCard = (all) =>
  card(
    t("section.branches"),
    t("branches.about"),
    cardTools(smallButton(t("branches.new"), () => create(all))),
    rows(all.map(branchRow)),
  );

const branchRow = ({ name, active, built_in, changes, tokens }) =>
  row(
    name,
    changes.map(sentence).join(" · ") || t("branches.unedited"),
    h("span.muted", estimate(tokens)),
    active
      ? badge("gain", t("branches.active"))
      : [
          !built_in &&
            rowButton(t("branches.delete"), name, () => attempt({ action: "deletebranch", name })),
          rowButton(t("branches.diff"), name, () => showDiff(name).catch(complain)),
          rowButton(t("branches.switch"), name, () => attempt({ action: "switchbranch", name })),
        ],
  );

function create(all) {
  const name = textInput({ required: true, maxlength: 40 });
  const base = h(
    "select",
    all.map((each) => h("option", { selected: each.active }, each.name)),
  );
  formDialog({
    title: t("branches.new"),
    fields: h(".pair", field(t("branches.name"), name), field(t("branches.base"), base)),
    verb: t("branches.create"),
    submit: () => apply({ action: "createbranch", name: name.value.trim(), base: base.value }),
  });
}

async function showDiff(name) {
  const found = await get(here("/branches/diff"), { with: name });
  const one = ({ ref, before, after, before_state, after_state }) =>
    h(
      "section",
      h(
        "p.muted",
        h("span.ref", ref.id ? sentence(ref) : ref),
        ` ${t(`branches.state.${before_state}`)} → ${t(`branches.state.${after_state}`)}`,
      ),
      // A summary is no rewording of one block, so matching their words would mislead.
      [before_state, after_state].includes("summarised")
        ? [before && diff(before, ""), after && diff("", after)]
        : (before || after) && diff(before, after),
    );
  const more = found.length - MOST_DIFFERENCES;
  const body = h(
    ".dialog-body.stack",
    { tabindex: 0 },
    found.length ? found.slice(0, MOST_DIFFERENCES).map(one) : h("p", t("branches.same")),
    more > 0 && h("p.muted", t("more", { n: more })),
  );
  dialog(t("branches.diffTitle", { name }), body, { wide: true });
}

const equip = async (wish) => apply(await post(here("/gear"), wish));

const gearCard = (gear, name) =>
  card(
    t("gear.title", { name }),
    t("gear.about"),
    cardTools(smallButton(t("gear.add"), () => writeSkill())),
    gear.length ? rows(gear.map(gearRow)) : nothing(),
  );

function gearRow(gear) {
  const { kind, name, state, description } = gear;
  const does = (verb) => () => equip({ kind, name, verb }).catch(complain);
  return row(
    name,
    [t(`gear.${kind}`), description].filter(Boolean).join(" · "),
    state in TONES && badge(TONES[state], t(`branches.state.${state}`)),
    kind === "skill" && rowButton(t("edit"), name, () => writeSkill(gear)),
    state in TONES &&
      rowButton(t(state === "added" ? "branches.delete" : "gear.reset"), name, does("reset")),
    state !== "off" && state !== "added" && rowButton(t("gear.off"), name, does("off")),
  );
}

function writeSkill(gear) {
  const name = textInput({ required: true, value: gear?.name, readonly: Boolean(gear) });
  const description = textInput({ value: gear?.description });
  const text = h("textarea", { rows: 10, value: gear?.text });
  formDialog({
    title: gear ? `${t("edit")}: ${gear.name}` : t("gear.add"),
    wide: true,
    fields: [
      field(t("branches.name"), name),
      field(t("gear.description"), description),
      field(t("gear.text"), text),
      note("info", t(gear && gear.state !== "added" ? "gear.edited" : "gear.added")),
      gear?.state === "off" && caution(t("gear.switchesOn")),
    ],
    verb: t("save"),
    submit: () =>
      equip({
        kind: "skill",
        verb: gear ? "write" : "add",
        name: name.value.trim(),
        description: description.value,
        text: text.value,
      }),
  });
}

export const snapshotCard = (all, update) =>
  card(
    t("snapshots"),
    t("snapshots.about"),
    cardTools(
      store.id && smallButton(t("snapshots.take"), () => freeze(update)),
      smallButton(t("snapshots.import"), () => importFile(update)),
    ),
    all.length > 0 && rows(all.map((each) => snapshotRow(each, update))),
  );

function snapshotRow({ name, model, branch, made_at, prompt, tokens }, update) {
  const path = `snapshots/${encodeURIComponent(name)}`;
  return row(
    name,
    [branch, model, ago(made_at), prompt.slice(0, 200)].filter(Boolean).join(" · "),
    h("span.muted", estimate(tokens)),
    rowButton(t("branches.delete"), name, () =>
      confirmDeletion(name, () => post(`${path}/delete`, {}).then(() => void update())),
    ),
    rowButton(t("export"), name, () =>
      h("a", { href: address(path), download: `${name}.json` }).click(),
    ),
  );
}

function freeze(update) {
  const name = textInput({ required: true, maxlength: 40 });
  const prompt = h("textarea", { rows: 3, placeholder: t("versus.latest") });
  formDialog({
    title: t("snapshots.take"),
    fields: [field(t("branches.name"), name), field(t("versus.prompt"), prompt)],
    verb: t("save"),
    async submit() {
      const asked = { name: name.value.trim(), prompt: prompt.value || null };
      const { remarks } = await post(here("/snapshots"), asked);
      if (remarks.length) toast(remarks.map(sentence).join(" "));
      update();
    },
  });
}

/** Unlike `file.text()`, this follows a byte-order mark, as the command does. */
const textOf = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });

function importFile(update) {
  const chooser = h("input", { type: "file", accept: ".json", required: true });
  const name = textInput({ maxlength: 40, placeholder: t("snapshots.ownName") });
  formDialog({
    title: t("snapshots.import"),
    fields: [field(t("snapshots.file"), chooser), field(t("branches.name"), name)],
    verb: t("snapshots.import"),
    async submit() {
      const [file] = chooser.files;
      await post("snapshots", {
        file: file.name,
        text: await textOf(file),
        name: name.value.trim(),
      });
      update();
    },
  });
}
