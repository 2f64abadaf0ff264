// Building elements. A string is only ever a text node, so conversation text cannot become markup.

const SVG_TAGS = new Set(["svg", "path", "circle"]);
const LIVE_PROPERTIES = new Set(["value", "checked"]);

/** `h("button.primary", { onclick }, "Save")`. Children that are null or false are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  element.classList.add(...classes);
  if (attributes?.constructor !== Object) return fill(element, attributes, children);
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  return fill(element, children);
}

export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) content.append(child);
  element.replaceChildren(content);
  return element;
}

/** Like `fill`, but the focus is not lost. */
export function refill(element, ...children) {
  const refocus = element.contains(document.activeElement) && rememberFocus();
  fill(element, children);
  if (refocus) refocus();
  return element;
}

/**
 * Gives a function that puts the focus back after a redraw: on the control with the same
 * `data-key`, or else on the nearest thing around it that can take the focus.
 */
export function rememberFocus() {
  const trail = [];
  for (let node = document.activeElement; node; node = node.parentElement) trail.push(node);
  return () => {
    const around = trail.find((node) => node.isConnected);
    for (const node of trail) {
      const { key } = node.dataset;
      const twin = node.isConnected
        ? node
        : key && around.querySelector(`[data-key="${CSS.escape(key)}"]`);
      if (twin) twin.focus({ preventScroll: true });
      if (twin === document.activeElement) return;
    }
  };
}

function set(element, name, value) {
  if (value === undefined || value === null) return;
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "style")
    Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
  else if (LIVE_PROPERTIES.has(name)) element[name] = value;
  else if (typeof value === "boolean" && !name.startsWith("aria-"))
    element.toggleAttribute(name, value);
  else element.setAttribute(name, value);
}
