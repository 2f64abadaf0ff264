// Calls to the server. Addresses are relative, so each carries the token that the page's own has.

const refusal = ({ reason, message }) => Object.assign(new Error(), { reason, message });

export const get = (path, query = {}) => call(address(path, query));

export const post = (path, body) =>
  call(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body, (_, value) =>
      typeof value === "string" ? value.toWellFormed() : value,
    ),
  });

export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  return `api/${path}?${new URLSearchParams(pairs)}`;
}

async function call(url, options) {
  const headers = { "Ctxedit-Phrases": "data", ...options?.headers };
  const response = await fetch(url, { ...options, headers }).catch(() => null);
  // A 403 means another run of `ctxedit ui`, with another token.
  if (!response || response.status === 403) throw refusal({ reason: "offline", message: "" });
  const body = await response
    .json()
    .catch(() => ({ reason: "unavailable", message: response.statusText }));
  if (!response.ok) throw refusal(body);
  return body;
}

/** Wraps an async function so that only its newest call ever answers. */
export function newest(ask) {
  let turn = 0;
  return (...parameters) => {
    const mine = ++turn;
    return new Promise((resolve, reject) => {
      const unlessOvertaken = (settle) => (value) => mine === turn && settle(value);
      ask(...parameters).then(unlessOvertaken(resolve), unlessOvertaken(reject));
    });
  };
}
