// The browser's half: a tab beside the chat, which frames the editor.
window.__ModuleLoader__.load({
  id: "ctxedit-dsh",
  factory(require) {
    const { createElement, useEffect, useState } = require("react");

    function Editor({ locate, chat }) {
      const [found, setFound] = useState({ text: "…" });
      useEffect(() => {
        let wanted = true;
        locate()
          .then((result) => result.value ?? { text: result.error.message })
          .catch((error) => ({ text: `ctxedit: ${error.message}` }))
          .then((value) => wanted && setFound(value));
        return () => void (wanted = false);
      }, [chat]);
      if (!found.url) return createElement("p", { style: { padding: 24 } }, found.text);
      const style = { border: 0, flex: 1, width: "100%", height: "100%", minHeight: "60vh" };
      return createElement("iframe", { src: found.url, title: "ctxedit", style });
    }

    function apply(ctx) {
      const tab = {
        name: "conversation.view",
        id: "ctxedit",
        order: 20,
        label: () => (document.documentElement.lang.startsWith("zh") ? "上下文" : "Context"),
        inject: (sessionId) => ({
          chat: sessionId,
          locate: () =>
            ctx.connection.rpc.call("/ctxedit", "editor", { sessionId, origin: location.origin }),
        }),
      };
      ctx.slots.inject(tab.name, () => ctx.slots.register(tab, Editor));
    }

    return { inject: ["slots", "connection"], apply };
  },
});
