"""Who is calling, and which folders they may touch.

Each folder of the volume is bound to one namespace by UID, so that a later namesake inherits nothing.
"""

import asyncio
import hashlib
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from cloudletbench.records import Record
from cloudletbench.store.protocol import AUDIENCE, TOKEN_HEADER, StoreRefusal, StoreUnavailable
from cloudletbench_operator.store.api_server import Account, ApiServer
from cloudletbench_operator.store.volume import Volume

FRESH_SECONDS = 60.0
STALE_SECONDS = 600.0
"""While the API server is away, a token that it accepted this recently still holds, so that runs go on."""


@dataclass(frozen=True)
class _Review:
    account: Account
    accepted_at: float
    ask_again_at: float


class Authorizer:
    def __init__(
        self,
        review: Callable[[str], Awaitable[Account | None]],
        operator: Account,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._review = review
        self._operator = operator
        self._clock = clock
        self._reviews: dict[bytes, _Review] = {}

    async def admit(
        self, token: str | None, namespace: str | None, *, operator_only: bool = False
    ) -> str | None:
        """Returns the UID of the caller's namespace, or None for the operator, who may use any."""
        account = await self._account(token) if token else None
        if account is None:
            raise StoreRefusal(
                "Unauthenticated",
                f"{TOKEN_HEADER} must hold a ServiceAccount's current token with the audience {AUDIENCE}",
            )
        if account == self._operator:
            return None
        if operator_only:
            raise StoreRefusal("Forbidden", "only the operator may do this")
        if account.namespace != namespace:
            raise StoreRefusal("Forbidden", f"a token of namespace {account.namespace} opens no other")
        return account.namespace_uid

    async def _account(self, token: str) -> Account | None:
        key = hashlib.sha256(token.encode(errors="replace")).digest()
        now = self._clock()
        known = self._reviews.get(key)
        if known and now < known.ask_again_at:
            return known.account
        try:
            account = await self._review(token)
        except StoreUnavailable:
            if known is None or now - known.accepted_at > STALE_SECONDS:
                raise
            self._reviews[key] = _Review(known.account, known.accepted_at, now + FRESH_SECONDS / 2)
            return known.account
        self._reviews = {
            k: review
            for k, review in self._reviews.items()
            if k != key and now - review.accepted_at < STALE_SECONDS
        }
        if account is not None:
            self._reviews[key] = _Review(account, now, now + FRESH_SECONDS)
        return account


log = logging.getLogger(__name__)


class Binding(Record):
    name: str
    uid: str | None = None
    """None where the namespace was gone before the store could ask."""


@dataclass(frozen=True)
class Namespace:
    name: str
    uid: str
    folders: list[str]
    """Its own, and any that were restored to it. The first takes what is new."""


class Namespaces:
    def __init__(self, volume: Volume, api: ApiServer) -> None:
        self._volume = volume
        self._api = api
        self._bindings: dict[str, Binding] = {}
        self._binding = asyncio.Lock()

    async def open(self) -> None:
        """A folder of format version 1 has no binding. It goes to the namespace that has its name now."""
        for folder in await asyncio.to_thread(self._volume.namespaces):
            if binding := await asyncio.to_thread(self._read, folder):
                self._bindings[folder] = binding
                continue
            binding = Binding(name=folder, uid=await self._api.namespace_uid(folder))
            self._bindings[folder] = binding
            with suppress(StoreRefusal):  # A full volume must still open, so that results can be deleted.
                await self._bind(folder, binding)

    async def get(self, name: str, uid: str | None = None) -> Namespace:
        """Without `uid`, the one that has the name now."""
        if (uid := uid or await self._api.namespace_uid(name)) is None:
            raise StoreRefusal("NoSuchNamespace", f"there is no namespace {name}")
        return Namespace(name, uid, sorted(folder for folder, b in self._bindings.items() if b.uid == uid))

    def folders_named(self, name: str) -> list[str]:
        """Of every namespace that has had the name."""
        return [folder for folder, binding in self._bindings.items() if binding.name == name]

    async def with_folder(self, namespace: Namespace) -> Namespace:
        """For a write. A namespace that only reads leaves nothing on the volume."""
        if namespace.folders:
            return namespace
        name, uid = namespace.name, namespace.uid
        async with self._binding:
            if not (await self.get(name, uid)).folders:
                folder = name
                while folder in self._bindings:
                    folder = f"{name[:54]}-{secrets.token_hex(4)}"
                await self._bind(folder, Binding(name=name, uid=uid))
        return await self.get(name, uid)

    async def deleted(self) -> dict[str, Binding]:
        """By folder."""
        return {folder: b for folder, b in sorted(self._bindings.items()) if not await self._exists(b)}

    async def restore(self, folder: str, namespace: Namespace) -> None:
        async with self._binding:
            if (binding := self._bindings.get(folder)) is None:
                raise StoreRefusal("NoSuchNamespace", f"the store has no deleted namespace {folder}")
            if binding.uid != namespace.uid and await self._exists(binding):
                raise StoreRefusal("Conflict", f"{folder} belongs to namespace {binding.name}, which exists")
            await self._bind(folder, Binding(name=namespace.name, uid=namespace.uid))

    async def _exists(self, binding: Binding) -> bool:
        return binding.uid is not None and binding.uid == await self._api.namespace_uid(binding.name)

    async def _bind(self, folder: str, binding: Binding) -> None:
        await asyncio.to_thread(self._volume.write, self._volume.binding(folder), binding.to_json())
        self._bindings[folder] = binding

    def _read(self, folder: str) -> Binding | None:
        if not self._volume.fetch(file := self._volume.binding(folder)):
            return None
        self._volume.save(file)  # The bucket may be new.
        try:
            return Binding.from_json(file.read_bytes())
        except ValueError:
            log.error("%s is damaged; `cloudletbench results restore` binds its folder again", file)
            return Binding(name=folder)
