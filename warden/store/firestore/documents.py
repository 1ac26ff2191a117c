"""Warden's only use of Firestore's client.

A change is one commit, on condition that what it read hasn't changed. The client's transactions have no
deadline, and a replica that died inside one would keep its locks.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeVar

from google.api_core import exceptions
from google.api_core.retry import Retry
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud import firestore
from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_fixed,
    wait_random_exponential,
)

from warden.domain.errors import CommitTooLarge, StorageError
from warden.store.firestore.queries import Collection, Query

VERSION = 1
STORE_TIME = firestore.SERVER_TIMESTAMP
DEADLINE_SECONDS = 15.0
PAGE = 400
_COMMIT_BYTES = 3_000_000  # a request holds 10 MiB, and the emulator's 4
_READS = 3
# The client resumes a failed query for as long as its policy allows, whatever the deadline.
_NEVER = Retry(predicate=lambda _: False)
_CONFLICTS = (
    exceptions.AlreadyExists,
    exceptions.FailedPrecondition,
    exceptions.Aborted,
    exceptions.NotFound,
)
_TRANSIENT = (exceptions.ServiceUnavailable, exceptions.InternalServerError, exceptions.Aborted)

Result = TypeVar("Result")
Bound = tuple[Literal["<", "<=", ">="], object]


class WriteConflict(Exception):
    """Another writer came first, and nothing was written."""


@dataclass(frozen=True)
class Document:
    """As it was read. One that doesn't exist has no fields and no version."""

    collection: Collection
    id: str
    fields: Mapping[str, Any]
    version: datetime | None
    read: datetime  # by Firestore's clock

    def __bool__(self) -> bool:
        return self.version is not None

    def __getitem__(self, field: str) -> Any:
        if field not in self.fields:
            raise StorageError(
                f"Firestore's {self.collection}/{self.id} is damaged. Restore it from a backup."
            )
        return self.fields[field]

    def changed(self, **fields: Any) -> "Write":
        """A write of these fields, which succeeds only if the document is still as it was read."""
        return Write(self.collection, self.id, fields, self.version or "absent")

    def removed(self) -> "Write":
        return Write(self.collection, self.id, None, self.version)


@dataclass(frozen=True)
class Write:
    collection: Collection
    id: str
    fields: Mapping[str, Any] | None  # None deletes
    expected: datetime | Literal["absent"] | None = None


def id_of(name: str) -> str:
    """The document id for a name. A hash is always legal, and spreads similar names over many servers."""
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:40]


def in_commits(writes: Sequence[Write]) -> Iterator[list[Write]]:
    """Splits writes that needn't land together."""
    commit: list[Write] = []
    total = 0
    for write in writes:
        texts = (value for value in (write.fields or {}).values() if isinstance(value, str | bytes))
        size = sum(len(text.encode() if isinstance(text, str) else text) for text in texts)
        if commit and (len(commit) == PAGE or total + size > _COMMIT_BYTES):
            yield commit
            commit, total = [], 0
        commit.append(write)
        total += size
    if commit:
        yield commit


class Documents:
    def __init__(self, project: str, database: str, prefix: str) -> None:
        self._place, self._prefix = f"Firestore ({project}/{database}, prefix {prefix})", prefix
        credentials = AnonymousCredentials() if os.environ.get("FIRESTORE_EMULATOR_HOST") else None
        self._client = self._call(lambda: firestore.Client(project, credentials, database))
        self.retry_on_conflict(self._refuse_newer)

    def get(self, collection: Collection, name: str) -> Document:
        return self.get_all(collection, [name])[0]

    def get_all(
        self, collection: Collection, names: Sequence[str], only: Sequence[str] | None = None
    ) -> list[Document]:
        """In the order of `names`."""
        return self._get_ids(collection, [id_of(name) for name in names], only)

    def whole(self, found: Sequence[Document]) -> list[Document]:
        """Documents of one collection, read again with all their fields. Any that has gone is left out."""
        again = self._get_ids(found[0].collection, [each.id for each in found], None) if found else []
        return [each for each in again if each]

    def _get_ids(self, collection: Collection, ids: list[str], only: Sequence[str] | None) -> list[Document]:
        def read() -> dict[str, Document]:
            found = {}
            for start in range(0, len(ids), PAGE):
                references = [
                    self._collection(collection).document(each) for each in ids[start : start + PAGE]
                ]
                for each in self._client.get_all(references, only, retry=_NEVER, timeout=DEADLINE_SECONDS):
                    found[each.id] = _document(collection, each)
            return found

        found = self._call(read, tries=_READS)
        return [found[each] for each in ids]

    def find(
        self,
        query: Query,
        *equal: object,
        also: Mapping[Query, object] | None = None,
        bounds: Sequence[Bound] = (),
        after: Sequence[object] = (),
        limit: int | None = None,
        only: Sequence[str] | None = None,
    ) -> list[Document]:
        """A list among `equal` matches any of its items, of which there may be 30.

        `also` adds the conditions of other queries with the same order, whose indexes Firestore merges.
        """
        shape, built = query.value, self._matching(query, equal)
        for other, value in (also or {}).items():
            built = built.where(filter=firestore.FieldFilter(other.value.equal[0], "==", value))
        for comparison, value in bounds:
            built = built.where(filter=firestore.FieldFilter(shape.order[0], comparison, value))
        for field in shape.order:
            built = built.order_by(field, direction=shape.direction)
        if after:
            built = built.start_after(list(after))
        if only is not None:
            built = built.select(only)
        if limit is not None:
            built = built.limit(limit)
        found = self._call(lambda: list(built.stream(retry=_NEVER, timeout=DEADLINE_SECONDS)), tries=_READS)
        return [_document(shape.collection, each) for each in found]

    def count(self, query: Query, *equal: object) -> int:
        counting = self._matching(query, equal).count()
        return int(
            self._call(lambda: counting.get(retry=_NEVER, timeout=DEADLINE_SECONDS), _READS)[0][0].value
        )

    def commit(self, *writes: Write) -> None:
        """All or none. It is never sent twice, since the first may have landed."""
        batch = self._client.batch()
        # One order, so that two commits can't each wait for the other.
        for write in sorted(writes, key=lambda each: (each.collection, each.id)):
            reference = self._collection(write.collection).document(write.id)
            is_versioned = isinstance(write.expected, datetime)
            option = self._client.write_option(last_update_time=write.expected) if is_versioned else None
            if write.fields is None:
                batch.delete(reference, option)
            elif option:
                batch.update(reference, dict(write.fields), option)
            elif write.expected == "absent":
                batch.create(reference, dict(write.fields))
            else:
                batch.set(reference, dict(write.fields))

        def send() -> None:
            try:
                batch.commit(retry=_NEVER, timeout=DEADLINE_SECONDS)
            except _CONFLICTS as error:
                raise WriteConflict(error.message) from error
            except exceptions.InvalidArgument as error:
                if "too big" not in error.message:
                    raise
                raise CommitTooLarge(f"One change is more than {self._place} takes at once.") from error

        if writes:
            self._call(send)

    def commit_groups(self, groups: Sequence[Sequence[Write]]) -> None:
        """Commits all the groups at once, or in halves if that is too large. A group is never split.

        The size can't be worked out beforehand, since the limit of 10 MiB also counts the stored documents
        that a commit changes or deletes.
        """
        try:
            self.commit(*(write for group in groups for write in group))
        except CommitTooLarge:
            if (half := len(groups) // 2) == 0:
                raise
            self.commit_groups(groups[:half])
            self.commit_groups(groups[half:])

    def retry_on_conflict(self, change: Callable[[], Result]) -> Result:
        """`change` reads and then commits. It runs again each time that another writer comes first."""
        retrying = Retrying(
            retry=retry_if_exception_type(WriteConflict),
            wait=wait_random_exponential(multiplier=0.02, max=0.5),
            stop=stop_after_delay(2 * DEADLINE_SECONDS),
            reraise=True,
        )
        try:
            return retrying(change)
        except WriteConflict as raced:
            raise self._failure(raced, "Other writers kept coming first. Try again.") from raced

    def write(self, *writes: Write) -> None:
        """Commits writes that have no precondition, and so can simply be repeated after a conflict."""
        self.retry_on_conflict(lambda: self.commit(*writes))

    def _refuse_newer(self) -> None:
        if not (found := self.get(Collection.FORMAT, "format")):
            self.commit(found.changed(version=VERSION))
        elif found["version"] > VERSION:
            raise StorageError(
                f"{self._place} has format {found['version']}, and this Warden reads {VERSION}. "
                "Upgrade Warden."
            )

    def _collection(self, collection: Collection) -> Any:
        return self._client.collection("warden", self._prefix, collection.value)

    def _matching(self, query: Query, equal: Sequence[object]) -> Any:
        built = self._collection(query.value.collection)
        for field, value in zip(query.value.equal, equal, strict=True):
            comparison = "in" if isinstance(value, list) else "=="
            built = built.where(filter=firestore.FieldFilter(field, comparison, value))
        return built

    def _call(self, call: Callable[[], Result], tries: int = 1) -> Result:
        retrying = Retrying(
            retry=retry_if_exception_type(_TRANSIENT),
            wait=wait_fixed(0.2),
            stop=stop_after_attempt(tries),
            reraise=True,
        )
        try:
            return retrying(call)
        except exceptions.FailedPrecondition as error:
            raise self._failure(error, "Create the indexes that docs/deployment.md lists.") from error
        except (GoogleAuthError, exceptions.PermissionDenied, exceptions.Unauthenticated) as error:
            raise self._failure(error, "Give Warden a credential with roles/datastore.user.") from error
        except exceptions.GoogleAPIError as error:
            raise self._failure(error, "Check `store` in the settings, and the network.") from error

    def _failure(self, error: Exception, remedy: str) -> StorageError:
        cause = " ".join(str(getattr(error, "message", error)).split())[:600].rstrip(".")
        return StorageError(f"Can't use {self._place}: {cause}. {remedy}")


def _document(collection: Collection, snapshot: Any) -> Document:
    version = snapshot.update_time if snapshot.exists else None
    return Document(collection, snapshot.id, snapshot.to_dict() or {}, version, snapshot.read_time)
