"""Reads what a backend says: whether it is an answer, and its feedback, step, timestamps and score."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.feedback import Condition, StepRule
from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.content import (
    NOT_JSON,
    OWN_SCORER,
    Content,
    ResultFacts,
    Unreadable,
    nested,
    parse_content,
    text_of,
)

Path = list[str | int | None]
"""None stands for any item."""
Test = Callable[[list[Any]], bool]
"""Of a reply's values. An event stream has one for each event."""

_PATH_PART = re.compile(r"\[(-?\d+|\*)\]|([^.\[\]]+)")
_encode = msgspec.json.Encoder().encode


def parse_path(field: str | None) -> Path:
    return [key or (None if index == "*" else int(index)) for index, key in _PATH_PART.findall(field or "")]


def found_at(values: list[Any], path: Path) -> list[Any]:
    for part in path:
        parents, values = values, []
        for parent in parents:
            if not isinstance(parent, dict):
                parent = nested(parent)
            if isinstance(part, str):
                if isinstance(parent, dict) and part in parent:
                    values.append(parent[part])
            elif isinstance(parent, list):
                values += parent if part is None else parent[part:][:1] if part >= -len(parent) else []
    return values


def all_of(conditions: Sequence[Condition] | None) -> Test | None:
    tests = [_test_of(condition) for condition in conditions or ()]
    if len(tests) == 1:
        return tests[0]
    return (lambda values: all(test(values) for test in tests)) if tests else None


def _test_of(condition: Condition) -> Test:
    path = parse_path(condition.field)
    if (wanted := condition.present) is not None:
        return lambda values: any(v not in (None, "", [], {}) for v in found_at(values, path)) == wanted
    holds = _comparison(condition)
    return lambda values: any(map(holds, found_at(values, path)))


def _comparison(condition: Condition) -> Callable[[Any], bool]:
    if condition.equals is not None:
        return lambda value: is_same(value, condition.equals)
    if condition.matches is not None:
        search = re.compile(condition.matches).search
        return lambda value: bool(search(as_text(value)))
    low = -math.inf if condition.at_least is None else condition.at_least
    high = math.inf if condition.at_most is None else condition.at_most
    return lambda value: (number := as_number(value)) is not None and low <= number <= high


def is_same(value: Any, wanted: Any) -> bool:
    """A number equals the same number in quotes, since some servers send every tensor as text."""
    if isinstance(value, bool) or isinstance(wanted, bool):
        return value is wanted
    if isinstance(value, str) and isinstance(wanted, str):
        return value == wanted
    return (number := as_number(value)) is not None and number == as_number(wanted)


def as_number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, (float, int, str)):
        return None
    try:
        return number if math.isfinite(number := float(value)) else None
    except (ValueError, OverflowError):
        return None


def as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else _encode(value).decode()
    except UnicodeError:  # Half of a surrogate pair, which JSON can spell and UTF-8 cannot.
        return ascii(value)


T = TypeVar("T")
_Object = dict[str, Any]

_MOST = 2**31 - 1
"""Of a step, a score and CPU seconds, which are stored in four bytes."""
_Small = msgspec.Meta(gt=-_MOST, lt=_MOST)


class ErrorReply(Exception):
    """The reply says that the frame failed, whatever status carried it. The message is what it says."""


class _OwnKeys(ResultFacts):
    step: Annotated[int, _Small] | None = None
    score: Annotated[float, _Small] | None = None
    cpu_seconds: Annotated[float, _Small] | None = None
    scored_by: Any = None
    error: Any = None


_decode_own_keys = msgspec.json.Decoder(_OwnKeys).decode


class ReplyReader:
    """For one user's task: it may remember earlier replies."""

    def __init__(self, protocol: Protocol, accuracy: Accuracy | None = None) -> None:
        self._rules = rules = protocol.feedback
        self._is_legacy = protocol.legacy_gabriel is not None
        self._positive = all_of(rules.positive if rules else None)
        self._negative = all_of(rules.negative if rules else None)
        self._step_path = parse_path(rules.step.field if rules and rules.step else None)
        self._highest_step = 0
        self._has_error_rule = protocol.error_when is not None
        self._is_error = all_of(protocol.error_when)
        self._score_path = parse_path(accuracy.reported.field) if accuracy and accuracy.reported else None
        self.scores_text = bool(
            accuracy and not accuracy.reported and protocol.is_generated_text(accuracy.field)
        )
        """Whether the answer is the text that a reply's parts make up, and not a field of one of them."""
        fields = rules.fields if rules else []
        self._reads_text = None in (*fields, *(condition.field for condition in protocol.error_when or ()))
        self._needs_no_json = set(fields) == {None}
        self._takes_own_keys = not (rules or self._is_legacy or self._is_error or self._score_path)

    def read(self, content: bytes | str, is_json: bool = False) -> ResultFacts:
        """`is_json` is whether it was declared so. Raises ErrorReply and Unreadable."""
        if self._takes_own_keys:  # One call for the usual reply, whose other keys are never built.
            try:
                facts = _decode_own_keys(content)
            except NOT_JSON:
                pass
            else:
                if not facts.error:
                    if facts.scored_by != OWN_SCORER:
                        facts.score = None
                    return facts
        return self._read_any(content, is_json)

    def _read_any(self, content: bytes | str, is_json: bool) -> ResultFacts:
        parsed = self._parsed(content, is_json)
        values = [value.strip() if isinstance(value, str) else value for value in parsed.values]
        objects = said = _objects(values)
        if self._is_legacy:  # It wraps what the application says.
            said = _objects(self._legacy_results(values))
        if not self._has_error_rule:
            for each in objects + said if self._is_legacy else objects:
                if error := each.get("error"):
                    raise ErrorReply(as_text(error))
        if self._reads_text and not parsed.is_one_value:
            values = [text_of(content).strip(), *values]
        if self._is_error and self._is_error(values):
            raise ErrorReply(text_of(content))
        facts = ResultFacts()
        received, sent = ("ti", "tf") if self._is_legacy else ("receivedAt", "sentAt")
        if said:
            facts.received_at, facts.sent_at = (
                _last_key(said, received, as_number),
                _last_key(said, sent, as_number),
            )
        facts.score = self._score(values, objects)
        if self._rules:
            self._follow_rules(facts, values, self._rules.step)
        elif self._is_legacy:
            _follow_legacy_keys(facts, values, said)
        elif objects:
            facts.feedback = _last_key(objects, "feedback", _feedback)
            facts.step = _last_key(objects, "step", _count)
            facts.cpu_seconds = _last_key(objects, "cpuSeconds", _small)
        return facts

    def _parsed(self, content: bytes | str, is_json: bool) -> Content:
        try:
            return parse_content(content, is_json=is_json)
        except Unreadable:
            if self._needs_no_json:
                return Content([])
            raise

    def _legacy_results(self, values: list[Any]) -> list[Any]:
        results = []
        for result in found_at(values, ["result"]):
            results += self._parsed(result, False).values if isinstance(result, str) else [result]
        return results

    def _score(self, values: list[Any], objects: list[_Object]) -> float | None:
        for each in objects:
            if each.get("scoredBy") == OWN_SCORER:
                return _last_key(objects, "score", _score)
        return _last(values, self._score_path, _score) if self._score_path else None

    def _follow_rules(self, facts: ResultFacts, values: list[Any], step: StepRule | None) -> None:
        if step:
            facts.step = _last(values, self._step_path, lambda value: _step(step, value))
        if self._negative and self._negative(values):
            facts.feedback = "negative"
        elif self._positive:
            facts.feedback = "positive" if self._positive(values) else None
        elif facts.step is not None and facts.step > self._highest_step:
            facts.feedback, self._highest_step = "positive", facts.step


def _follow_legacy_keys(facts: ResultFacts, values: list[Any], results: list[_Object]) -> None:
    """`state_index` is what EdgeDroid's LEGO backend adds to a result."""
    state = _last_key(results, "state_index", _count)
    # It greets the first frame with state 0, without having looked at it.
    if "success" in found_at(values, ["status"]) and state != 0:
        facts.feedback, facts.step = ("negative", None) if (state or 0) < 0 else ("positive", state)


def _last(values: list[Any], path: Path, convert: Callable[[Any], T | None]) -> T | None:
    """In a stream, a later event's word stands."""
    for value in reversed(found_at(values, path)):
        if (converted := convert(value)) is not None:
            return converted
    return None


def _objects(values: list[Any]) -> list[_Object]:
    """Found once for all the keys that are looked for in every reply."""
    return [value for value in map(nested, values) if isinstance(value, dict)]


def _last_key(objects: list[_Object], key: str, convert: Callable[[Any], T | None]) -> T | None:
    for each in reversed(objects):
        if key in each and (converted := convert(each[key])) is not None:
            return converted
    return None


def _feedback(value: Any) -> Literal["positive", "negative"] | None:
    return "positive" if value == "positive" else "negative" if value == "negative" else None


def _small(value: Any) -> float | None:
    number = as_number(value)
    return number if number is not None and abs(number) < _MOST else None


def _score(value: Any) -> float | None:
    return float(value) if isinstance(value, bool) else _small(value)


def _count(value: Any) -> int | None:
    number = _small(value)
    return int(number) if number is not None and number.is_integer() else None


def _step(rule: StepRule, value: Any) -> int | None:
    if rule.values:
        return next((n for n, named in enumerate(rule.values, 1) if is_same(value, named)), None)
    count = _count(value)
    return None if count is None or count + rule.add < 0 else count + rule.add
