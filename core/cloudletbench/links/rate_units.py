"""Units of rate as logs spell them, which is more loosely than a manifest may."""

import functools
import re

_PER_SECOND = r"\s?(?:/|_|[\s_]per[\s_])\s?s(?:ec(?:ond)?)?"
UNIT = rf"(?i:(?:[kmg]i?|kilo|mega|giga)?(?:bps|(?:bits?|bytes?|b){_PER_SECOND})|[kmg]bits?(?:ps|s)?)"
"""A pattern without groups."""

_IN_A_NAME = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[KMG])){UNIT}(?![A-Za-z])")
_PARTS = re.compile(r"(?P<prefix>[kmg]i?|kilo|mega|giga)?(?P<of>bit|byte|b)(?P<rest>.*)", re.IGNORECASE)


def unit_in(name: str) -> str | None:
    """Of a column, such as throughput_kbps or Rate (Mbit/s)."""
    return match[0] if (match := _IN_A_NAME.search(name)) else None


@functools.lru_cache(maxsize=256)
def bits_per_second(unit: str) -> float | None:
    """Of one such unit. None where a change of case has hidden whether it is bits or bytes, as in mb/s."""
    parts = _PARTS.fullmatch(unit)
    assert parts
    prefix, of, rest = parts["prefix"] or "", parts["of"], parts["rest"]
    is_abbreviated = len(of) == 1
    if is_abbreviated and rest.lower() != "ps" and (unit.isupper() or (of == "b" and prefix in ("m", "g"))):
        return None
    is_bytes = of.lower() == "byte" or (of == "B" and rest != "PS")
    # iperf's KBytes are 1024 bytes, though its Kbits are 1000 bits.
    is_binary = prefix.lower().endswith("i") or unit.endswith("Bytes/sec")
    power = " kmg".index(prefix[:1].lower())
    return float((1024 if is_binary else 1000) ** power * (8 if is_bytes else 1))
