// Where the reader is: `#/<conversation>/<section>?ref=m7&q=words`.

export function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const [id = "", section = ""] = path.split("/");
  const { ref, q } = Object.fromEntries(new URLSearchParams(query));
  return { id, section, ref, q };
}

export function link(id, section = "", query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${id}/${section}${search && `?${search}`}`;
}
