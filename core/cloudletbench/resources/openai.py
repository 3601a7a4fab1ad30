"""A server with OpenAI's API for chat completions and audio transcriptions."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import KubernetesObject, Spec, Text, checked_by
from cloudletbench.resources.http import Header, Target, check_distinct

ROUTES = {"chat": "/chat/completions", "transcriptions": "/audio/transcriptions"}
TEXT_FIELDS = ("text", "choices[0].message.content", "choices[0].delta.content")
"""Where the API has a reply's text."""


def check_base(path: str) -> None:
    for route in ROUTES.values():
        if path.partition("?")[0].rstrip("/").endswith(route):
            raise ValueError(f"for openai the address ends in /v1; leave out {route}, which is added")


class OpenAi(Spec):
    model: Text
    """The name under which the server offers the model."""
    api: Literal["chat", "transcriptions"] | None = None
    """The default is transcriptions where every turn is speech alone, and else chat."""
    extra_body: KubernetesObject | None = None
    """Further fields of each request, such as max_tokens, temperature or language."""
    path: Annotated[Target | None, checked_by(check_base)] = None
    """Where the API begins. The default is an endpoint's path, or /v1."""
    headers: Annotated[list[Header] | None, checked_by(check_distinct)] = Field(default=None, max_length=32)
    """They add to the usual ones, or replace them. An API key goes here, from a Secret."""

    @model_validator(mode="after")
    def _leaves_the_request_whole(self) -> Self:
        extra = self.extra_body or {}
        if taken := sorted(extra.keys() & {"model", "messages", "file"}):
            raise ValueError(f"extraBody cannot have {taken[0]}, which each request has already")
        if extra.get("n", extra.get("false")) not in (None, 1):  # To kubectl's YAML, a bare n is false.
            raise ValueError("a person reads one reply, so extraBody cannot ask for several with n")
        if any(header.name.lower() == "content-type" for header in self.headers or ()):
            raise ValueError("Content-Type follows from each request; leave that header out")
        return self
