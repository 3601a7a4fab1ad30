"""Downloads one file and checks it."""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import quote, urlsplit

from cloudletbench import __version__
from cloudletbench.errors import InputError, RunError
from cloudletbench.limits import MAX_TRACE_BYTES, format_size

_TIMEOUT = 60.0
RETRY_PAUSES = (1.0, 4.0)


def public_name(url: str) -> str:
    """Without the password and query, where signed addresses keep their secrets."""
    scheme, _, rest = url.partition("?")[0].partition("#")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def download(url: str, sha256: str, target: Path) -> None:
    name = public_name(url)
    for pause in (*RETRY_PAUSES, None):
        try:
            actual = _fetch(url, target)
            break
        except (ValueError, http.client.InvalidURL):
            raise InputError(f"{name} is not a valid address") from None
        except (OSError, http.client.HTTPException) as error:
            status = error.code if isinstance(error, urllib.error.HTTPError) else None
            if status and status < 500 and status not in (408, 429):
                raise InputError(f"cannot download {name}: the server answered {status}") from None
            if pause is None:
                raise RunError(f"cannot download {name}: {getattr(error, 'reason', error)}") from None
            time.sleep(pause)
    if actual != sha256.lower():
        raise InputError(f"{name} has the sha256 {actual}, but the manifest expects {sha256}")


def _fetch(url: str, target: Path) -> str:
    if urlsplit(url).username is not None:
        raise InputError(f"{public_name(url)}: a user name or password in the address is not supported")
    address = quote(url, safe="%/:?#[]@!$&'()*+,;=")
    request = urllib.request.Request(address, headers={"User-Agent": f"cloudletbench/{__version__}"})
    checksum = hashlib.sha256()
    with urllib.request.urlopen(request, timeout=_TIMEOUT) as response, target.open("wb") as file:
        while block := response.read(2**20):
            if file.tell() + len(block) + (response.length or 0) > MAX_TRACE_BYTES:
                raise InputError(f"{public_name(url)} is over the limit of {format_size(MAX_TRACE_BYTES)}")
            checksum.update(block)
            file.write(block)
        if response.length:
            raise ConnectionError(f"the connection closed with {response.length} bytes to go")
    return checksum.hexdigest()
