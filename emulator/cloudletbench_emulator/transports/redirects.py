"""What to say of a redirect. None is followed, since a user's link leads to one port."""

import re

_REDIRECTS = (300, 301, 302, 303, 307, 308)
# A password, a query and a fragment may all hold credentials.
_PRIVATE = re.compile(r"(?<=//)[^/]*@|[?#].*|[^!-~]", re.DOTALL)


def describe_redirect(status: int, location: str | None) -> str | None:
    """None for any other status."""
    if status not in _REDIRECTS:
        return None
    if not (target := _PRIVATE.sub("", (location or "")[:300])):
        return f"HTTP {status} is a redirect that does not say where to; check the backend's address and path"
    return f"HTTP {status} redirects to {target}, and redirects are not followed; name that address or path"
