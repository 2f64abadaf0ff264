// Loaded by `ctxedit run -- pi` for one run. What to register is worked out in setup.py.
export default function (pi) {
  const { server, baseUrls } = JSON.parse(process.env.CTXEDIT_PI_RUN);
  pi.registerMcpServer("ctxedit", server);
  for (const [provider, baseUrl] of Object.entries(baseUrls)) {
    pi.registerProvider(provider, { baseUrl });
  }
}
