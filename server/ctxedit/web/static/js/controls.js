// Buttons, menus and the other small parts that every view uses.

import { fill, h, rememberFocus } from "./dom.js";
import { icon } from "./icons.js";
import { sentence, t } from "./words.js";

/**
 * `look`: any of primary, quiet, small and bare, which shows the icon alone. The second click of a
 * double click counts only with `repeats`: it may land on a button that has just moved there.
 */
export function button(label, run, { symbol, key, look = "", repeats, ...attributes } = {}) {
  const onclick = (event) => (event.detail < 2 || repeats ? run?.(event) : event.preventDefault());
  const bare = look.includes("bare");
  const title = key ? `${label} (${key})` : bare ? label : null;
  return h(
    "button",
    {
      type: "button",
      class: `button ${look}`,
      "data-key": label,
      "aria-label": bare ? label : null,
      title,
      onclick,
      ...attributes,
    },
    symbol && icon(symbol),
    !bare && h("span", label),
  );
}

/** `id` tells it from others with the same label, so that it keeps the focus after a redraw. */
export const smallButton = (label, run, id = label, attributes = {}) =>
  button(label, run, { look: "small", "data-key": id, ...attributes });

export const iconButton = (label, run, symbol, key) =>
  button(label, run, { symbol, key, look: "quiet bare" });

export const copyButton = (read) =>
  button(t("copy"), () => copy(read()), { symbol: "copy", look: "small" });

export function segmented(label, options, current, onchoose) {
  const element = h(".segmented", { role: "group", "aria-label": label });
  for (const [value, name] of options) {
    const onclick = ({ currentTarget }) => {
      for (const other of element.children) other.ariaPressed = other === currentTarget;
      onchoose(value);
    };
    const attributes = { type: "button", "data-key": value, "aria-pressed": value === current };
    element.append(h("button", { ...attributes, onclick }, name));
  }
  return element;
}

export function checkbox(label, checked, onchange) {
  const oninput = (event) => onchange(event.target.checked);
  const input = h("input", { type: "checkbox", checked, "data-key": label, oninput });
  return h("label.option", input, label);
}

export const field = (label, control) => h("label.field", h("span", label), control);

export const note = (symbol, text, tone = "plain") =>
  h(`p.note.fine.${tone}`, icon(symbol), h("span", text));

export const caution = (text) => note("warning", text, "caution");

export const alertNote = (text, tone = "danger") =>
  h("div", { role: "alert" }, note("warning", text, tone));

export const badge = (tone, text) => h("span.badge", { "data-tone": tone }, text);

const refusalText = ({ reason, message }) => [
  h("strong", t(`reason.${reason ?? "unavailable"}`)),
  " ",
  sentence(message),
];

export const refusalNote = (refusal) => alertNote(refusalText(refusal));

/** `items()` gives `{ label, run, symbol?, checked? }` for each item, or a heading. */
export function menu(label, items, options) {
  const open = ({ currentTarget }) => openMenu(currentTarget, label, items());
  return button(label, open, { look: "quiet bare", ...options, "aria-haspopup": "menu" });
}

function openMenu(opener, label, items) {
  const entry = ({ label, run, symbol, checked }) =>
    h(
      "button.inline",
      {
        role: checked === undefined ? "menuitem" : "menuitemradio",
        "aria-checked": checked,
        onclick: () => (popup.hidePopover(), opener.focus(), run()),
      },
      icon(checked === undefined ? symbol : "check"),
      label,
    );
  const popup = h(
    ".menu",
    {
      role: "menu",
      popover: "auto",
      "aria-label": label,
      onkeydown,
      ontoggle: (event) => event.newState === "closed" && popup.remove(),
    },
    items.map((item) => (item.run ? entry(item) : h("p.tiny", { role: "presentation" }, item))),
  );
  const enabled = [...popup.querySelectorAll("button:enabled")];

  function onkeydown(event) {
    event.stopPropagation();
    if (event.key === "Tab") popup.hidePopover();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    enabled.at((enabled.indexOf(document.activeElement) + step) % enabled.length).focus();
  }

  // Outside an open dialog it could not be clicked.
  (opener.closest("dialog") ?? document.body).append(popup);
  popup.showPopover();
  const { top, bottom, right } = opener.getBoundingClientRect();
  const fitsBelow = bottom + popup.offsetHeight + 12 < innerHeight;
  popup.style.top = `${fitsBelow ? bottom + 6 : Math.max(8, top - popup.offsetHeight - 6)}px`;
  popup.style.left = `${Math.max(8, right - popup.offsetWidth)}px`;
  enabled[0]?.focus();
}

/** A modal dialog. A click beside it does not close it, since it may hold typed text. */
export function dialog(title, content, { wide = false } = {}) {
  const close = iconButton(t("close"), () => element.close(), "close");
  const head = h(".dialog-head.inline", h("h2", title), close);
  const element = modal({ class: wide ? "wide" : null, "aria-label": title }, head, content);
  return element;
}

/** Opens a `<dialog>`. What opened it gets the focus back, even if it was redrawn meanwhile. */
export function modal(attributes, ...content) {
  const refocus = rememberFocus();
  const element = h("dialog", attributes, content);
  element.addEventListener("close", () => {
    element.remove();
    if (document.activeElement === document.body) refocus();
  });
  document.body.append(element);
  element.showModal();
  return element;
}

export const focusContent = () =>
  document.querySelector(".stage [tabindex='0']")?.focus({ preventScroll: true });

export const toasts = h(".toasts", { role: "status" });

export function toast(content, action) {
  const onclick = () => (focusContent(), element.remove(), action.run());
  const control = action && smallButton(action.label, onclick);
  const element = h(".toast.inline", h("span", content), control);
  fill(toasts, element);
  const leave = () =>
    element.matches(":hover, :focus-within") ? setTimeout(leave, 1000) : element.remove();
  setTimeout(leave, 7000);
}

export const complain = (refusal) => toast(refusalText(refusal));

const copy = (text) =>
  navigator.clipboard.writeText(text).then(
    () => toast(t("copied")),
    () => toast(t("copy.refused")),
  );
