"""Replies that come in parts, and what the backend's own metrics say of its queue."""

from dashboards import colours
from dashboards.parts import COUNT, SECONDS, SHARE, Line, Panel, counted, graph, most, rate, total
from dashboards.series import APPLICATION, CHOSEN, GROUPS, WHOSE, bound, if_chosen, percentiles

_NO_REPLY = "No reply has come in parts"
_NOT_SCRAPED = "Needs backend.metrics, and a backend that reports it"


def rows() -> list[list[Panel]]:
    def of_backends(name: str) -> str:
        return f"cloudletbench_backend_{name}{{{CHOSEN}}}"

    def tokens(kind: str, colour: str) -> Line:
        query = total(APPLICATION, rate("cloudletbench_reply_tokens_sum", f'{GROUPS}, kind="{kind}"'))
        return Line(f"{WHOSE} · {kind}", f"{query} > 0" if kind == "input" else query, colour)

    return [
        [
            _times(
                "First token", "From the end of a question to the first content.", "first_token", "firstToken"
            ),
            _times("Time between tokens", "The mean within a reply.", "between_tokens", "betweenTokens"),
            _times("Longest stall", "For how long a reader ran out of text.", "longest_stall", "firstToken"),
            _times(
                "Whole reply", "To the last token, unless it was interrupted.", "whole_reply", "wholeReply"
            ),
        ],
        [
            graph(
                "Tokens",
                "For all of an application's users, counted when a reply ends. Where the server does not "
                "count them, output is in chunks, and there is no input.",
                counted("tokens/s"),
                tokens("output", "purple"),
                tokens("input", "#70dbed"),
                otherwise=_NO_REPLY,
            ),
            graph(
                "Requests in the backend",
                "By its own metrics, summed over its instances. A queue that stays means that it is full.",
                COUNT,
                Line(f"{WHOSE} · running", total(APPLICATION, of_backends("running_requests")), "blue"),
                Line(
                    f"{WHOSE} · queued", total(APPLICATION, of_backends("queued_requests")), colours.WARNING
                ),
                otherwise=_NOT_SCRAPED,
            ),
            graph(
                "KV cache in use",
                "Of the instance where it is fullest, by the backend's own metrics.",
                SHARE,
                Line(WHOSE, most(APPLICATION, of_backends("cache_usage")), "blue"),
                otherwise=_NOT_SCRAPED,
            ),
        ],
    ]


def _times(title: str, meaning: str, metric: str, its_bound: str) -> Panel:
    return graph(
        title,
        f"{meaning} Of replies that ended recently, without those that were lost. A bound is dashed.",
        SECONDS,
        *percentiles(rate(f"cloudletbench_{metric}_seconds_bucket", GROUPS)),
        Line(f"{WHOSE} · bound", if_chosen(bound(its_bound)), colours.WARNING, dashed=True),
        colours=colours.PERCENTILES,
        otherwise=_NO_REPLY,
    )
