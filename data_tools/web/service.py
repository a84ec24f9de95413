"""What the photo services have in common: calls that are paced, retried and never made twice."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from typing import Any, AsyncIterator, Callable, ClassVar, NamedTuple

from data_tools.web.client import Client, Reply
from data_tools.web.failures import FAILED, Failure, Passing
from data_tools.web.journal import Journal
from data_tools.web.settings import Search

UNWRITABLE = re.compile(r"[\x00\ud800-\udfff]")


class Photo(NamedTuple):
    id: str
    url: str
    owner: str
    owner_name: str
    licence: str
    page: str
    title: str
    description: str = ""
    tags: str = ""
    may_have_comments: bool = True


class Service:
    name: ClassVar[str]
    key_variables: ClassVar[tuple[str, ...]]

    def __init__(self, client: Client, journal: Journal, search: Search) -> None:
        self.client = client
        self.journal = journal
        self.settings = search
        self.keys = self.given_keys()
        self.secrets = set(self.keys)
        self.fault = ""  # why the service was given up for this run
        self.is_offline = False  # whether only the journal answers

    def give_up(self, fault: str) -> None:
        if not self.is_offline:
            self.fault, self.is_offline = fault, True

    @classmethod
    def given_keys(cls) -> list[str]:
        return [text(os.environ.get(variable)).strip() for variable in cls.key_variables]

    def search(self, query: str) -> AsyncIterator[tuple[str, Photo]]:
        """Photos in the order of their rank, each after "tag" or "text". One may come more than once."""
        raise NotImplementedError

    async def comments(self, photo: Photo) -> list[str]:
        raise NotImplementedError

    async def send(self, method: str, parameters: dict[str, Any]) -> Any:
        """One try at a call, with the keys added."""
        raise NotImplementedError

    async def call(self, method: str, parameters: dict[str, Any], read: Callable[[Any], Any]) -> Any:
        """What `read` takes from the reply. The journal keeps that, so a rerun retraces a crawl for free."""

        async def attempt() -> Any:
            try:
                return read(await self.send(method, parameters))
            except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
                raise Passing("a reply in an unknown form") from None

        question = json.dumps([self.name, method, parameters], sort_keys=True)
        answer = self.journal.answer(question)
        if answer is None:
            if self.is_offline:
                raise Failure(FAILED, "not asked")
            answer = await self.client.retried(attempt)
            self.journal.remember(question, answer)
        return answer

    def quoted(self, message: object) -> str:
        """A service's own message, which may repeat a key, fit to print."""
        words = str(message)
        for secret in sorted(self.secrets, key=len, reverse=True):
            words = words.replace(secret, "***")
        return repr(words[:200])


def json_of(reply: Reply) -> Any:
    reply.require_success()
    return json.loads(reply.body)


def text(value: object) -> str:
    """A field of a reply, as text that a file can hold."""
    return "" if value is None else UNWRITABLE.sub("", str(value))


def tag_of(query: str) -> str:
    """Flickr's rule: lower case, no spaces or punctuation, accents kept."""
    composed = unicodedata.normalize("NFC", query.lower())
    return "".join(letter for letter in composed if unicodedata.category(letter)[0] in "LMN")
