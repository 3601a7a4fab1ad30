"""A capacity search for the user's own HTTP service, as both `init own-service` and the page begin it."""

import re
import shlex
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.resources.base import API_VERSION

NAME = "own-service"
_ADDRESS = re.compile(r"(?:\w+://|[\w.-]+:\d+(?:/|$))\S*")
_LITERAL = re.compile(r"""\\.|'[^']*'|"[^"$`]*"|\$\([A-Z_]+\)""")
"""What a shell leaves as it is, and $(PORT), which the runner replaces."""
_SHELL_SYNTAX = re.compile(r"[|&;<>$`*?]|(?:^|\s)[~#]|^\s*\w+=")


def split_command(text: str) -> list[str]:
    """Into words, as a shell would. With variables, pipes and the like, it is left to a shell."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"the command cannot be split into words: {str(error).lower()}") from None
    return ["sh", "-c", text] if _SHELL_SYNTAX.search(_LITERAL.sub("x", text)) else words


def own_service_documents(
    service: str, *, video: str | None = None, path: str | None = None, form_field: str | None = None
) -> list[dict[str, Any]]:
    """`service` is a command or an address. Without a video, the cameras show a synthetic LEGO task."""
    if not (service := service.strip()):
        raise InputError("give the command that starts the service, or its address")
    backend: dict[str, Any]
    if _ADDRESS.fullmatch(service):
        backend = {"endpoint": service if "://" in service else f"http://{service}"}
    else:
        backend = {"command": split_command(service), "tap": True}
    http: dict[str, Any] = {"path": path if path.startswith("/") else f"/{path}"} if path else {}
    if form_field:
        http["multipart"] = {"field": form_field}
    specs = {
        "TraceSet": {"recording": {"path": video}} if video else {"rendered": {"task": "tower"}},
        "UserPopulation": {
            "users": 1,
            "model": {"stream": {}},
            # At a phone's own size and rate, one camera would fill the link.
            "camera": {"resolution": "640x640"},
            "sampling": {"periodic": {"interval": "100ms"}},
            "link": {"preset": "goodWifi"},
        },
        "Experiment": {
            "traceSet": NAME,
            "population": NAME,
            "backend": backend | {"protocol": {"http": http}},
            "objective": {"flawless": "300ms", "percentile": 95},
            # A first answer within minutes. It says so if more runs are needed to be sure.
            "capacity": {"maxUsers": 200, "maxRuns": 20},
        },
    }
    return [
        {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": NAME}, "spec": spec}
        for kind, spec in specs.items()
    ]
