"""The report as one HTML file. It has no script, and loads nothing."""

from importlib.resources import files

from ctxedit.analysis import chart
from ctxedit.analysis.markup import Markup, tag
from ctxedit.analysis.report import Session
from ctxedit.analysis.wording import Line, Section, Wording, from_home, plain, size

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
# The other sessions' charts are folded away.
_OPEN_CHARTS = 2


def page(wording: Wording) -> str:
    styles = Markup((files("ctxedit.analysis") / "page.css").read_text("utf-8"))
    title = wording.say("title")
    body = tag(
        "main",
        tag("header", tag("p.brand", "ctxedit"), tag("h1", title), tag("p", wording.scope())),
        _figures(wording),
        _trimming(wording),
        _sessions(wording),
        tag("div.tables", *(_table(wording, section) for section in wording.sections())),
        tag("footer", *(tag("p", note) for note in wording.notes())),
    )
    head = tag("head", _HEAD, tag("title", title), tag("style", styles))
    return f"<!doctype html>\n{tag('html', head, tag('body', body), lang=wording.language)}\n"


def _figures(wording: Wording) -> Markup:
    report, say = wording.report, wording.say
    tokens, misses = wording.about + size(report.tokens), report.cache_misses.rows
    requests = say("figure.requests", n=report.requests)
    missed = say("figure.missCount", n=sum(row.count for row in misses))
    figures = [_figure(say("tokens"), tokens, requests)]
    if report.cost:
        prices = say("figure.listPrices" if report.currency else "figure.ownPrices")
        figures.insert(0, _figure(say("cost"), wording.money(report.cost, wording.about), prices))
        extra = wording.money(sum(row.cost or 0 for row in misses), "~" * bool(misses))
    else:
        extra = f"~{size(sum(row.tokens for row in misses))}"
    figures.append(_figure(say("by.miss"), extra, missed))
    if saving := wording.saving():
        share = say("figure.share", percent=wording.saved_share())
        figures.append(_figure(say("figure.saving"), saving, share, "div.card.gain"))
    return tag("dl.figures", *figures)


def _figure(name: str, value: str, note: str, element: str = "div.card") -> Markup:
    return tag(element, tag("dt", name), tag("dd", tag("strong", value), tag("small", note)))


def _trimming(wording: Wording) -> Markup:
    more = ("trimming.limits", "trimming.how") if wording.saving() else ()
    return tag(
        "section.card.verdict",
        tag("h2", wording.trimming()),
        *(tag("p", *_with_code(wording.say(id))) for id in more),
    )


def _with_code(sentence: str) -> list[str]:
    return [tag("code", part) if n % 2 else part for n, part in enumerate(sentence.split("`"))]


def _sessions(wording: Wording) -> Markup:
    pairs = enumerate(zip(wording.report.sessions, wording.sessions().lines, strict=True))
    return tag(
        "section.card",
        tag("h2", wording.say("chart.title")),
        tag("p.note", wording.say("by.session.note")),
        chart.legend(wording),
        *(_session(wording, *pair, is_open=index < _OPEN_CHARTS) for index, pair in pairs),
    )


def _session(wording: Wording, session: Session, line: Line, *, is_open: bool) -> Markup:
    facts = (
        session.host,
        wording.say("requestCount", n=session.requests),
        wording.say("chart.peak", tokens="~" * session.estimated + size(session.peak)),
    )
    summary = tag(
        "summary",
        tag("span.name", line.name, title=line.name),
        tag("small", " · ".join(facts)),
        tag("b", line.tokens if session.cost is None else line.cost),
    )
    path = tag("p.path", plain(from_home(session.path)))
    state = {"open": ""} if is_open else {}
    return tag("details", summary, chart.chart(wording, session), path, **state)


def _table(wording: Wording, section: Section) -> Markup:
    headings, *figures = wording.figures(section, with_counts=bool(section.counted))

    def row(line: Line, cells: list[str]) -> Markup:
        name = tag("span.name", tag("bdi", line.name), title=line.name)
        bar = tag("span.bar", tag("i", style=f"width:{line.bar:.1%}"))
        return tag("tr", tag("th", name, bar, scope="row"), *(tag("td", cell) for cell in cells))

    return tag(
        f"section.card.by-{section.id}",
        tag("h2", section.title),
        tag("p.note", section.note),
        tag(
            "table",
            tag("thead", tag("tr", tag("td"), *(tag("th", heading) for heading in headings))),
            tag("tbody", *map(row, section.lines, figures)),
        ),
    )
