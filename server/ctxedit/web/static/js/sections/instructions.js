// The system prompt, standing instructions and other resources, and the stated permissions.

import { get } from "../api.js";
import { attempt } from "../changes.js";
import { badge, note, smallButton } from "../controls.js";
import { switchOff } from "../dialogs.js";
import { h } from "../dom.js";
import { here, inspection } from "../store.js";
import { passage } from "../text.js";
import { t } from "../words.js";
import { card, fold, nothing, page, size } from "./page.js";

export const instructions = () =>
  page(
    () => Promise.all([inspection(), get(here("/standing"))]),
    ([found, standing]) => {
      const unseen = found.has_request ? undefined : t("unseen");
      const refs = new Set(standing.map(({ ref }) => ref));
      const attached = found.resources.filter(({ ref }) => !refs.has(ref));
      return [
        card(t("system"), t("system.about"), parts("system", found.system, unseen)),
        card(
          t("standing"),
          t("standing.about"),
          standing.map(switchable),
          found.instructions.length > 0
            ? [parts("file", found.instructions), note("info", t("standing.fixed"))]
            : !standing.length && nothing(),
        ),
        card(t("resources"), t("resources.about"), parts("resource", attached)),
        card(
          t("permissions"),
          t("permissions.about"),
          parts("permission", found.permissions, unseen ?? t("permissions.none")),
        ),
        note("lock", t("limits.permissions")),
      ];
    },
  );

const part = (key, { title, text, tokens }, marks) =>
  fold(key, title, [marks, size(tokens)], () => passage(text));

function parts(key, list, whenEmpty) {
  const mark = ({ ref }) => (ref ? h("span.ref", ref) : badge("plain", t("readOnly")));
  const one = (each, index) => part(`${key} ${each.ref || index}`, each, mark(each));
  return list.length ? list.map(one) : nothing(whenEmpty);
}

function switchable(block) {
  const { ref, status } = block;
  const isOff = status === "excluded" || status === "summarised";
  const toggle = isOff ? () => attempt({ action: "restore", refs: [ref] }) : () => switchOff([ref]);
  return h(
    ".switchable",
    part(`standing ${ref}`, block, [h("span.ref", ref), badge(status, t(`status.${status}`))]),
    smallButton(t(isOff ? "standing.on" : "standing.offAsk"), toggle, `switch ${ref}`),
  );
}
