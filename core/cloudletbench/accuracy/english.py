"""English as it is spoken, so that two ways of writing the same speech are the same words."""

import re

_SMALL_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_SMALL = _SMALL_WORDS.split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
_MONEY = {"$": "dollar", "£": "pound", "€": "euro"}
_YEARS = {*range(1100, 2000), *range(2010, 2100)}
_WORDS = {
    "won't": "will not",
    "can't": "can not",
    "cannot": "can not",
    "shan't": "shall not",
    "let's": "let us",
    "mr": "mister",
    "mrs": "missus",
    "dr": "doctor",
    "ok": "okay",
    "gonna": "going to",
    "wanna": "want to",
    **dict.fromkeys(("uh", "um", "er", "erm", "hm", "hmm", "mm", "mhm"), ""),
}
# As in Whisper's normaliser, 's is taken for `is` even in a possessive. The truth is treated alike.
_ENDINGS = {
    "n't": " not",
    "'re": " are",
    "'ve": " have",
    "'ll": " will",
    "'m": " am",
    "'s": " is",
    "'d": " would",
}

_SCALE = "|".join(_SCALES)
_COUNTING = "|".join([*_SMALL[1:], *_TENS, *_ORDINALS.values()])
_NO_SPEECH = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\([^()]*\)")
_TIME = re.compile(r"\b([0-9]{1,2}):([0-9]{2})\b")
_NUMBER = re.compile(
    r"(?P<minus>(?<!\S)-)?(?P<money>[$£€])?(?=\.?[0-9])(?!(?<=[^\s$£€-])\.)"
    r"(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]*)(?:\.(?P<part>[0-9]+))?"
    rf"(?P<nth>(?:st|nd|rd|th)\b)?(?P<scale> (?:{_SCALE})\b)?"
)
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_ENDING = re.compile(f"(?<=.)({'|'.join(_ENDINGS)})")
_AND = re.compile(rf"\b({_SCALE}) and (?={_COUNTING})")
_A = re.compile(rf"\ba (?=(?:{_SCALE})\b)")


def spoken_english(text: str) -> str:
    """Of text in lower case."""
    text = _TIME.sub(_time, _NO_SPEECH.sub(" ", text))
    text = _NUMBER.sub(_number, text).replace("%", " percent ").replace("&", " and ")
    words = (_WORDS.get(word, word) for word in _WORD.findall(text))
    text = " ".join(_ENDING.sub(lambda end: _ENDINGS[end[0]], word) for word in words if word)
    return _A.sub("one ", _AND.sub(r"\1 ", text))


def _time(found: re.Match[str]) -> str:
    hour, minutes = int(found[1]), int(found[2])
    return f" {_cardinal(hour)} {_second_half(minutes) if minutes else ''} "


def _number(found: re.Match[str]) -> str:
    whole, part, money, scale = found["whole"], found["part"], found["money"], found["scale"] or ""
    digits = whole.replace(",", "")
    if digits.startswith("0") or not 0 < len(digits) <= 15:
        words = _one_by_one(digits)
    elif found[0] == digits and int(digits) in _YEARS:
        century, year = divmod(int(digits), 100)
        words = f"{_cardinal(century)} {_second_half(year) if year else 'hundred'}"
    else:
        words = _cardinal(int(digits))
    unit = f" {_MONEY[money]}{'s' * (found[0] != money + '1')}" if money else ""
    if found["nth"]:
        *before, last = words.split()
        words = " ".join([*before, _ORDINALS.get(last, re.sub("y$", "ie", last) + "th")])
    fraction = f" point {_one_by_one(part)}" if part else ""
    return f" {'minus ' * bool(found['minus'])}{words}{fraction}{scale}{unit} "


def _one_by_one(digits: str) -> str:
    return " ".join(_SMALL[int(digit)] for digit in digits)


def _second_half(number: int) -> str:
    """Of a year or a time."""
    return "oh " * (number < 10) + _cardinal(number)


def _cardinal(number: int) -> str:
    if number < len(_SMALL):
        return _SMALL[number]
    if number < 100:
        head, rest = _TENS[number // 10 - 2], number % 10
    else:
        name, size = next((name, size) for name, size in _SCALES.items() if number >= size)
        head, rest = f"{_cardinal(number // size)} {name}", number % size
    return f"{head} {_cardinal(rest)}" if rest else head
