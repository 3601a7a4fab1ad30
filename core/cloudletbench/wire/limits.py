"""Sizes beyond which a connection is ended. They are far above real use."""

MAX_MESSAGE_BYTES = 64 * 2**20
"""Of a request or a reply, on every transport."""
MAX_HEAD_BYTES = 2**20
"""Of the headers of an HTTP message."""
MAX_HEADERS = 1000
MAX_PADDING_BYTES = 8 * 2**20
"""Of a probe, each way."""
