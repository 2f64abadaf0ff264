// The page's frame: the conversations on the left, and one section of the open one beside them.

import { button, refusalNote, toasts } from "./controls.js";
import { fill, h } from "./dom.js";
import { header } from "./header.js";
import { listenToKeys } from "./keys.js";
import { applyLanguage, applyTheme } from "./preferences.js";
import { route } from "./route.js";
import { SECTIONS } from "./sections/index.js";
import { sidebar } from "./sidebar.js";
import { choose, follow, store, watch } from "./store.js";
import { t } from "./words.js";

let frame;
let mounted = null;

function build() {
  const [side, top, banner, stage] = [sidebar(rebuild), header(), h(".banner"), h(".stage")];
  const skip = button(t("skip"), () => (stage.querySelector("[tabindex='0']") ?? stage).focus(), {
    look: "skip",
  });
  frame = { side, top, banner, stage };
  fill(document.body, skip, side.element, h("main", top.element, banner, stage), toasts);
  unmount();
  render();
}

async function rebuild() {
  await applyLanguage();
  build();
}

function render() {
  const { open, trouble } = store;
  const name = route().section in SECTIONS ? route().section : "conversation";
  document.title = open ? `${open.title || open.id} · ctxedit` : "ctxedit";
  frame.side.update();
  frame.top.update(name);
  if (frame.trouble !== trouble?.reason) fill(frame.banner, trouble && refusalNote(trouble));
  frame.trouble = trouble?.reason;
  if (!open) {
    unmount();
    return fill(frame.stage, !store.id && !trouble && welcome());
  }
  if (mounted?.key !== `${open.id} ${name}`) {
    unmount();
    mounted = { key: `${open.id} ${name}`, section: SECTIONS[name]() };
    fill(frame.stage, mounted.section.element);
  }
  // The gauge takes the server longest, so it comes after what the reader is waiting for.
  if (mounted.revision !== open.revision) mounted.section.update().then(frame.top.measure);
  mounted.revision = open.revision;
}

function unmount() {
  mounted?.section.leave?.();
  mounted = null;
}

function welcome() {
  const step = (command, words) => h("li", h("code", command), h("span", t(words)));
  return h(
    ".empty",
    h("h2", t("welcome.title")),
    h("p", t("welcome.text")),
    h(
      "ul.steps",
      step("ctxedit run -- claude", "welcome.run"),
      step("ctxedit setup codex", "welcome.setup"),
      step("ctxedit doctor", "welcome.doctor"),
    ),
  );
}

addEventListener("hashchange", async () => {
  const { id } = route();
  document.body.classList.remove("listing");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  if (id && id !== store.id) return choose(id);
  render();
  mounted?.section.arrive?.();
});

applyTheme();
await Promise.all([applyLanguage(), choose(route().id)]);
build();
watch(render);
listenToKeys(() => mounted?.section);
follow();
