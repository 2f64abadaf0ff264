"""HTML from Python values. A string is always text: only `tag` makes markup."""

from html import escape


class Markup(str):
    """HTML that is safe to put in a page as it is."""


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """`name` may end in classes, as `p.note` does. `data_id` is written `data-id`."""
    name, *classes = name.split(".")
    pairs = attributes | ({"class": " ".join(classes)} if classes else {})
    opening = "".join(f' {k.replace("_", "-")}="{escape(str(v))}"' for k, v in pairs.items())
    inner = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{opening}>{inner}</{name}>")
