"""The word error rate, and what counts as the same word."""

import json

import jiwer
import pytest

from cloudletbench.accuracy.words import word_errors, words_of
from tests.accuracy.test_figures import results, wrong_in
from tests.analysis.folders import lose, play
from tests.support_cli import invoke

TEXT = {"text": {}, "against": "labels"}


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        (" Seven.", "seven"),
        ("7.", "seven"),
        ("Twenty-one, or 21?", "twenty one or twenty one"),
        ("1,205,013", "one million two hundred five thousand thirteen"),
        ("a hundred and five", "one hundred five"),
        ("-3.50 or .5%", "minus three point five zero or point five percent"),
        ("It ended.5 came", "it ended five came"),
        ("1-2", "one two"),
        ("007", "zero zero seven"),
        ("in 1905, 1900 or 2007", "in nineteen oh five nineteen hundred or two thousand seven"),
        ("the 3rd, 20th and 42nd", "the third twentieth and forty second"),
        ("$1 or $2 million", "one dollar or two million dollars"),
        ("at 7:05", "at seven oh five"),
        ("Um, Mr. Li won\u2019t say we're late; it's OK.", "mister li will not say we are late it is okay"),
        ("[BLANK_AUDIO] (coughs) <unk>", ""),
    ],
)
def test_english_is_taken_as_it_is_spoken(written, spoken):
    assert words_of(written, "english") == spoken.split()


def test_basic_keeps_digits_and_words_apart():
    assert [word_errors(answer, "seven").edits for answer in ("Seven.", "7")] == [0, 1]


def by_frame(pairs):
    return lambda row: pairs[int(row["traceFrame"]) % len(pairs)]


def test_the_rate_is_that_of_the_corpus_and_not_a_mean_of_rates(tmp_path):
    pairs = [("a b c d e f g h", "a b c d e f g h"), ("x y z", "a"), ("", "a b"), ("x", ""), ("b", "a b")]
    point = results(tmp_path, 1, TEXT).add_run(texts=by_frame(pairs)).point()
    answers, truths = map(list, zip(*pairs, strict=True))
    assert point.accuracy.word_error_rate == pytest.approx(7 / 13) == jiwer.wer(truths, answers)
    assert point.accuracy.mean == 0.3


def test_it_can_exceed_one_and_leaves_out_what_was_lost(tmp_path):
    site = results(tmp_path, 1, TEXT, repetitions=2)
    for answer in ("thank you very much", "thank you"):
        frames, tasks = play(0)
        lose(frames, frames["traceFrame"] == 3)
        site.add_run([(frames, tasks)], texts=by_frame([(answer, "three")]))
    point = site.point()
    low, high = point.intervals["accuracy.wordErrorRate"]
    assert (point.accuracy.word_error_rate, low) == (3, 0) and high > 3
    shown = invoke("report", tmp_path)
    assert shown.exit_code == 0 and "Word error rate" in (page := (tmp_path / "report.html").read_text())
    assert "300%" in page


def test_other_answers_have_none(tmp_path):
    point = results(tmp_path).add_run(texts=wrong_in(1)).point()
    assert point.accuracy.word_error_rate is None
    assert point.unavailable["accuracy.wordErrorRate"] == "it is only for accuracy.text"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((0, 0, 0), (5, 5, 5), "worse"),
        ((15, 15, 15), (25, 25, 25), "worse"),
        ((5, 5, 5), (5, 5, 5), "withinTolerance"),
        ((0, 0, 3), (2, 2, 2), "inconclusive"),
    ],
)
def test_compare_judges_it_from_zero_to_above_one(tmp_path, before, after, verdict):
    truth = list("abcdefghij")
    for name, runs in (("before", before), ("after", after)):
        site = results(tmp_path / name, 2, TEXT, repetitions=3)
        for edits in runs:
            site.add_run(texts=by_frame([(" ".join(truth + ["x"] * edits), " ".join(truth))]))
        site.finish()
    done = invoke("compare", tmp_path / "before", tmp_path / "after", "--json")
    [point] = json.loads(done.stdout)["points"]
    [found] = (each for each in point["differences"] if each["figure"] == "accuracy.wordErrorRate")
    assert (found["verdict"], found["change"]) == (verdict, pytest.approx((sum(after) - sum(before)) / 30))
