"""`ctxedit analyze`: where the tokens and the money of the hosts' own transcripts went.

It needs no gateway and no store, and only ever reads. Files are read a line at a time, and what
is kept is one context and the running totals.

    files.py      finding transcripts, and reading one as events (`hosts/transcripts/events.py`)
    session.py    billing one transcript's requests, and telling why the cache missed
    context.py    what fills the context, and each part's share of the bill
    calls.py      the tool and the file that a call is about
    trimming.py   what the gateway's trimming would have saved
    timeline.py   the points of a session's chart
    totals.py     adding up over all transcripts
    report.py     the result, as `--json` prints it
    wording.py    the report as sentences and tables, in the reader's language
    console.py    those in a terminal
    page.py       those as one HTML file, with `chart.py`, `markup.py` and `page.css`
"""
