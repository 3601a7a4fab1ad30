"""An S3-compatible bucket, and what to tell people when it does not work."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, NoCredentialsError, SSLError
from botocore.exceptions import ConnectionError as NoConnection

from cloudletbench.store.connection import BLOCK_BYTES
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_operator.store.volume import RETRY_SECONDS

_WRITE_CHECK = "write-check"
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_ONE_PART_AT_A_TIME = TransferConfig(use_threads=False, preferred_transfer_client="classic")
_FAULT_OF_CODE = {
    "NoSuchBucket": "does not exist; create it, or correct store.s3.bucket",
    "InvalidAccessKeyId": "does not know the access key; correct AWS_ACCESS_KEY_ID in its Secret",
    "SignatureDoesNotMatch": "refuses the secret key; correct AWS_SECRET_ACCESS_KEY in its Secret",
    "ExpiredToken": "refuses the expired AWS_SESSION_TOKEN in its Secret",
    "AccessDenied": "denies access; the store must be allowed to list, read, write and delete there",
    "AuthorizationHeaderMalformed": "refuses the request's signature; check store.s3.region",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BucketSettings:
    name: str
    prefix: str = ""
    endpoint: str | None = None
    """None for Amazon's own."""
    region: str = "us-east-1"
    addressing_style: str = "auto"
    secret: Path | None = None
    """Where the Secret is mounted."""
    ambient_credentials: bool = False
    """Lets the library look for credentials itself, at the instance-metadata address among other places."""


class Bucket:
    """Keys count from the prefix. Calls block, and raise StoreUnavailable.

    After a failure they fail at once with the same message, until a check succeeds. Otherwise callers would
    queue up behind time-outs, and never learn the cause.
    """

    def __init__(self, settings: BucketSettings) -> None:
        self._settings = settings
        self._prefix = "".join(f"{part}/" for part in settings.prefix.split("/") if part)
        self._session = boto3.session.Session()
        self._client: Any = None
        self._fault: str | None = f"{self} has not answered yet"
        self._check_at = 0.0
        self._checking = threading.Lock()

    def __str__(self) -> str:
        return f"the bucket {self._settings.name} at {self._settings.endpoint or 'Amazon S3'}"

    def require_working(self) -> None:
        if self._fault and time.monotonic() >= self._check_at and self._checking.acquire(blocking=False):
            try:
                self._check()
            finally:
                self._checking.release()
        if fault := self._fault:
            raise StoreUnavailable(fault)

    def put(self, key: str, file: Path) -> None:
        with self._asking() as client, file.open("rb") as content:
            client.upload_fileobj(content, **self._address(key), Config=_ONE_PART_AT_A_TIME)

    def get(self, key: str) -> tuple[int, Iterator[bytes]] | None:
        """The object's size and content, if there is one."""
        with self._asking() as client:
            try:
                reply = client.get_object(**self._address(key))
            except client.exceptions.NoSuchKey:
                return None
        return reply["ContentLength"], self._blocks(reply["Body"])

    def delete(self, key: str) -> None:
        with self._asking() as client:
            client.delete_object(**self._address(key))

    def sizes(self, start: str) -> dict[str, int]:
        """Of the objects whose keys start so."""
        objects = self._listed("Contents", start)
        return {found["Key"].removeprefix(self._prefix): found["Size"] for found in objects}

    def folders(self, parent: str) -> list[str]:
        found = self._listed("CommonPrefixes", f"{parent}/", Delimiter="/")
        return [folder["Prefix"].removeprefix(f"{self._prefix}{parent}/").rstrip("/") for folder in found]

    def _listed(self, part: str, start: str, **options: str) -> list[dict[str, Any]]:
        with self._asking() as client:
            pages = client.get_paginator("list_objects_v2").paginate(
                Bucket=self._settings.name, Prefix=self._prefix + start, **options
            )
            return [entry for page in pages for entry in page.get(part, ())]

    def _blocks(self, body: Any) -> Iterator[bytes]:
        with self._naming_faults(), closing(body):
            yield from body.iter_chunks(BLOCK_BYTES)

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._settings.name, "Key": self._prefix + key}

    def _check(self) -> None:
        with self._naming_faults():
            self._client = self._connect()  # Afresh, since the Secret may have been corrected or rotated.
            # Listing first, since some servers make a bucket for whoever writes to it.
            self._client.list_objects_v2(Bucket=self._settings.name, Prefix=self._prefix, MaxKeys=1)
            self._client.put_object(**self._address(_WRITE_CHECK), Body=b"")
        log.info("Using %s", self)
        self._fault = None

    def _connect(self) -> Any:
        settings = self._settings
        authority = settings.secret / "ca.crt" if settings.secret else None
        config = Config(
            connect_timeout=5,
            read_timeout=10,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=32,
            defaults_mode="standard",  # Never auto, which asks the instance-metadata address.
            s3={"addressing_style": settings.addressing_style},
            # Many servers other than Amazon's refuse the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return self._session.client(
            "s3",
            endpoint_url=settings.endpoint,
            region_name=settings.region,
            verify=str(authority) if authority and authority.exists() else None,
            config=config,
            **({} if settings.ambient_credentials else self._credentials()),
        )

    def _credentials(self) -> dict[str, str]:
        """Never empty, or the library would look for others."""
        found = {}
        for key in (*_KEYS, "AWS_SESSION_TOKEN"):
            file = self._settings.secret / key if self._settings.secret else None
            value = file.read_bytes().strip() if file and file.exists() else b""
            # The error of an HTTP library would repeat a value that no header can hold.
            if value and value.isascii() and value.decode().isprintable():
                found[key.lower()] = value.decode()
            elif value or key in _KEYS:
                raise self._failed(f"needs {key} in its Secret, as one line of ASCII")
        return found

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        self.require_working()
        with self._naming_faults():
            yield self._client

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:  # The last is for an unusable endpoint.
            raise self._failed(_described(error)) from None

    def _failed(self, how: str) -> StoreUnavailable:
        fault = f"{self} {how}"
        if fault != self._fault:
            log.error("Nothing can be stored: %s", fault)
        self._fault, self._check_at = fault, time.monotonic() + RETRY_SECONDS
        return StoreUnavailable(fault)


def _described(error: Exception) -> str:
    """Every namespace may read this, so it never quotes the server, whose messages can repeat a key."""
    if isinstance(error, ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return _FAULT_OF_CODE.get(code, f"answered {error.operation_name} with {status} {code[:60]}")
    if isinstance(error, SSLError):
        return "failed the TLS handshake; for a private authority, add ca.crt to its Secret"
    if isinstance(error, NoCredentialsError):
        return "needs credentials, and the store's pod has no ambient ones"
    how = "cannot be reached" if isinstance(error, NoConnection | HTTPClientError) else "cannot be used"
    return f"{how} ({type(error).__name__})"
