"""Independent random streams from one seed, the same in every process and release."""

import hashlib


def derive_seed(*parts: int | str) -> int:
    """48 bits, so that it survives JSON readers that have only doubles."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, parts)).encode()).digest()[:6], "big")
