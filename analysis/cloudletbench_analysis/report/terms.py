"""What the words in the report and on the terminal mean. Each is explained only where it is used.

The manual's glossary should agree with these.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

_NOT_PROSE = re.compile(r"<(pre|code|style)\b.*?</\1>|<[^>]*>", re.DOTALL)


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    """A few words, which use no other term, since that one may not be shown."""
    pattern: str = ""
    """How it is found in a text, where that is not by its name. Case is ignored."""

    def is_in(self, text: str) -> bool:
        return re.search(rf"(?<![\w.-])(?:{self.pattern or self.name})(?![\w=-])", text, re.I) is not None


TERMS = (
    # The verdict
    Term("objective", "the bounds that good service must keep"),
    Term("valid", "the tool and the machine did not spoil the measurement"),
    Term("supported", "the runs are enough to rule out chance", "(?:un)?supported"),
    Term("undecided", "the measurement cannot tell either way"),
    Term("point", "one setting that was measured", r"(?<!\()points?"),
    Term("capacity", "the most users at once who still get good service"),
    Term("option", "one setting whose most users were searched for", "options?"),
    Term("frontier", "no other setting has more users and a better price or score"),
    Term("user-hour", "serving one user for one hour"),
    Term("pilot", "a short run that only steers the search"),
    Term("steady", "times did not drift during the run"),
    Term("unserved", "a user whose own service was bad beyond chance, or who waited in vain"),
    # Times
    Term("p50", "the median"),
    *(Term(f"p{n}", f"{n}% were at most this", rf"p{n}(?!\.\d)") for n in (90, 95, 99)),
    Term("judged", "users weigh the same in it, and the worst group stands for all"),
    Term("round trip", "from sending a request to its reply", "round trips?"),
    Term("feedback-rich", "a frame whose reply told the user something, such as the next step"),
    Term("feedback-poor", "a frame whose reply told the user nothing new"),
    Term("time for feedback", "how long the backend and the network kept a user waiting for it"),
    Term("time-to-feedback", "from finishing a step until the user is told so"),
    Term(
        "latency",
        "from capturing a frame to its answer",
        r"latency ms|p[\d.]+ latency|latency(?=,? (?:from|p\d))",
    ),
    Term("deadline", "how soon after its capture a frame must be answered", "deadlines?"),
    Term("planned frames", "all that the cameras were due to send"),
    Term("late", "the share that was not answered within the bound", "(?-i:Late)"),
    Term("lost", "sent, but timed out, dropped or failed"),
    Term("skipped", "captured but not sent, as when earlier frames still await replies"),
    Term("rewound", "a step was shown again, since it was not recognised", "rewound|rewinds?"),
    Term("flawless", "so quick that users notice no delay"),
    Term("impaired", "noticeably slow, but usable"),
    Term("unusable", "too slow to be of use"),
    # Replies in parts
    Term("turn", "one question and its reply", "(?<!its )turns?"),
    Term("first token", "from the end of a question to the reply's first text", "(?:first|1st) tokens?"),
    Term("token gap", "the mean time between the tokens of a reply", "token gaps?|gap ms"),
    Term("stall", "a reader has read all the text so far, and waits for more", "stalls?"),
    Term("goodput", "the replies a second that kept every bound"),
    # Scores
    Term("timely", "an answer that came late, or never, scores 0"),
    Term("agreement", "a score against a backend's own unhurried answers, which may be wrong"),
    Term("domain", "one kind of scene that the model meets, such as dusk", "domains?"),
    Term("source", "the model as trained, which never adapts, or its training data", "source(?! images)"),
    Term("before, after", "the score as a scene arrives, and once adapted to it", "(?-i:Before After)"),
    Term("forgetting", "how far adapting lowered the score on what the model knew", "forgetting|forgot"),
    Term("H-score", "the harmonic mean of the accuracies on known and on unknown classes"),
    Term("OS*", "the mean accuracy over the known classes", r"OS\*"),
    Term("UNK", "the share of images of unknown classes that were called unknown"),
    Term("mAP", "mean average precision, or how well boxes were found and named", r"(?-i:mAP)\d*"),
    Term("mIoU", "the overlap of predicted and true regions, as a mean over the classes"),
    Term("pruning", "removing a share of each layer's channels", r"pruned|pruning(?:=\S+)?"),
    Term("quantisation", "running the model in 8-bit integers", r"quantisation(?:=\S+)?|int8"),
    # What was run
    Term("trace", "what the emulated users replay", "traces?"),
    Term("emulator", "the process that plays the users", "emulators?"),
    Term("cloudlet", "a pool of backend instances at one edge site", "cloudlets?"),
    Term("footprint", "what an application costs for each frame, in CPU time and bytes"),
    Term("netem", "Linux's traffic shaper"),
)


def terms_in(text: str, explained: Collection[Term] = ()) -> list[Term]:
    """Those that the text uses, but for the ones that its reader has had explained."""
    text = " ".join(text.split())
    return [term for term in TERMS if term not in explained and term.is_in(text)]


class Glossary:
    """Of one page. Its sections are opened in any order, so each explains what the first screen has not."""

    def __init__(self) -> None:
        self._explained: list[Term] = []

    def explain(self, html: str, is_first: bool) -> list[Term]:
        found = terms_in(_NOT_PROSE.sub(" ", html), self._explained)
        # Nearly every table has a column of points.
        self._explained += [term for term in found if is_first or term.name == "point"]
        return found
