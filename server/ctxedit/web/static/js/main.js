// The page's frame: the conversations on the left, and one section of the open one beside them.

import { alertNote, button, focusContent, note, refusalNote, toasts } from "./controls.js";
import { fill, h } from "./dom.js";
import { dropPurgedDrafts } from "./drafts.js";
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
  const side = sidebar(rebuild);
  const [top, banner, stage] = [header(side.openDrawer), h(".banner"), h(".stage")];
  const skip = button(t("skip"), focusContent, { look: "skip" });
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
  showBanner();
  // A purge closes the dialogs and builds the section anew, so that none can hold on to the text.
  if (open && open.id === frame.open?.id && open.purges !== frame.open.purges) closeDialogs();
  dropPurgedDrafts(open);
  frame.open = open;
  if (open) mount(`${open.id} ${open.purges} ${name}`, SECTIONS[name]);
  else if (!store.id && !trouble) mount("welcome", () => SECTIONS.compare(welcome()));
  else return (unmount(), fill(frame.stage));
  const { section } = mounted;
  const revision = open ? open.revision : store.stamp;
  // The gauge takes the server longest, so it comes after what the reader is waiting for.
  if (mounted.revision !== revision) section.update().then(frame.top.measure);
  else if (mounted.stamp !== store.stamp && section.followsStore) section.recheck();
  Object.assign(mounted, { revision, stamp: store.stamp });
}

/** Drawn only when it differs, or a screen reader would read it out again and again. */
function showBanner() {
  const { open, trouble, configProblem } = store;
  const key = JSON.stringify([trouble?.reason, configProblem, open?.purged]);
  if (frame.announced === key) return;
  frame.announced = key;
  const broken = [h("strong", t("config.broken")), " ", configProblem];
  fill(
    frame.banner,
    trouble && refusalNote(trouble),
    configProblem && alertNote(broken, "caution"),
    open?.purged && note("info", t("purged")),
  );
}

function mount(key, make) {
  if (mounted?.key === key) return;
  const hadFocus = frame.stage.contains(document.activeElement);
  unmount();
  mounted = { key, section: make() };
  fill(frame.stage, mounted.section.element);
  if (hadFocus) focusContent();
}

function unmount() {
  mounted?.section.leave?.();
  mounted = null;
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function welcome() {
  const step = (command, words) => h("li", h("code", command), h("span.fine", t(words)));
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
  closeDialogs();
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
