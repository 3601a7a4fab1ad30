"""The protocols that backends speak. The names here are the plug-in interface; see docs/backends.md."""

from cloudletbench_emulator.transports.base import Message, Route, Transport

__all__ = ["Message", "Route", "Transport"]
