"""The protocols of backends. These names are the plug-in interface; see docs/reference/backends.md."""

from cloudletbench_emulator.transports.base import Message, Route, Transport

__all__ = ["Message", "Route", "Transport"]
