"""Text as the words that are compared."""

import re
import unicodedata
from typing import NamedTuple

from cloudletbench.accuracy.english import spoken_english
from cloudletbench.resources.accuracy import Normalize


class WordErrors(NamedTuple):
    edits: int
    """The fewest substitutions, deletions and insertions that turn the truth into the answer."""
    true_words: int

    @property
    def accuracy(self) -> float:
        return max(0.0, 1 - self.edits / self.true_words) if self.true_words else float(not self.edits)


def word_errors(answer: str, truth: str, normalize: Normalize = "basic") -> WordErrors:
    said, true = words_of(answer, normalize), words_of(truth, normalize)
    if said == true:
        return WordErrors(0, len(true))
    if not (said and true):
        return WordErrors(len(said) + len(true), len(true))
    import jiwer  # Few runs need it.

    found = jiwer.process_words(" ".join(true), " ".join(said))
    return WordErrors(found.substitutions + found.deletions + found.insertions, len(true))


def words_of(text: str, normalize: Normalize) -> list[str]:
    """Without case, and without the punctuation around words. `basic` keeps that within 3.5 or don't."""
    plain = unicodedata.normalize("NFKC", text.casefold()).replace("\u2019", "'")
    words = (spoken_english(plain) if normalize == "english" else plain).split()
    marks = "".join({c for word in words for c in word if unicodedata.category(c).startswith("P")} - {"%"})
    return list(filter(None, (_stripped(word, marks) for word in words)))


def _stripped(word: str, marks: str) -> str:
    is_signed = re.match(r"[-.][0-9]", word)
    return word.rstrip(marks) if is_signed else word.strip(marks)
