"""DeviantArt's tag search and comments."""

from __future__ import annotations

import json
from typing import Any, AsyncIterator, Callable

from yarl import URL

from data_tools.web.client import Reply
from data_tools.web.failures import Passing
from data_tools.web.service import Photo, Service, json_of, tag_of, text
from pysenti.base.errors import PysentiError

PER_PAGE = 50
DEEPEST_REPLY = 5  # the most that the service takes
MOST_REPEATS = 3  # pages in a row with nothing new


class DeviantArt(Service):
    name = "deviantart"
    key_variables = ("DEVIANTART_CLIENT_ID", "DEVIANTART_CLIENT_SECRET")
    token = ""

    async def search(self, query: str) -> AsyncIterator[tuple[str, Photo]]:
        async for page in self._pages("browse/tags", {"tag": tag_of(query)}, read_search):
            photos = [Photo(*photo) for _, photo, is_mature in page if self.settings.mature or not is_mature]
            photos = [photo for photo in photos if photo.url]  # writing and film have no picture
            ids = {f"deviationids[{place}]": photo.id for place, photo in enumerate(photos)}
            licences = await self.call("deviation/metadata", self._asking(ids), read_licences) if ids else {}
            for photo in photos:
                yield "tag", photo._replace(licence=licences.get(photo.id, ""))

    async def comments(self, photo: Photo) -> list[str]:
        pages = self._pages(f"comments/deviation/{photo.id}", {"maxdepth": DEEPEST_REPLY}, read_comments)
        return [body async for page in pages for _, body in page if body]

    def _asking(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return {**parameters, "mature_content": json.dumps(self.settings.mature)}

    async def _pages(
        self, method: str, parameters: dict[str, Any], read: Callable
    ) -> AsyncIterator[list[Any]]:
        """Each page's new items. An item starts with its id."""
        offset, repeats = 0, 0
        seen: set[str] = set()
        while repeats < MOST_REPEATS:
            asked = self._asking({**parameters, "offset": offset, "limit": PER_PAGE})
            items, has_more, following = await self.call(
                method,
                asked,
                lambda reply: (read(reply), reply["has_more"], int(reply.get("next_offset") or 0)),
            )
            new = list({item[0]: item for item in items if item[0] not in seen}.values())
            seen.update(item[0] for item in new)
            yield new
            if not has_more:
                return
            repeats = 0 if new else repeats + 1
            offset = following if following > offset else offset + (len(items) or PER_PAGE)

    async def send(self, method: str, parameters: dict[str, Any]) -> Any:
        reply = await self._get(method, parameters)
        if reply.status == 401:  # tokens last an hour
            self.token = ""
            reply = await self._get(method, parameters)
        if reply.status == 401:
            raise Passing("HTTP 401 with a new token")
        if reply.status in (400, 404) and method.startswith("comments/") and b"endpoint" not in reply.body:
            return {"thread": [], "has_more": False}  # deleted since the search
        return json_of(reply)

    async def _get(self, method: str, parameters: dict[str, Any]) -> Reply:
        site = URL(self.settings.deviantart_api)
        self.token = self.token or await self._new_token(site)
        headers = {"Authorization": f"Bearer {self.token}"}
        return await self.client.request(
            "GET", site / "api/v1/oauth2" / method, limits_by_403=True, params=parameters, headers=headers
        )

    async def _new_token(self, site: URL) -> str:
        form = {"grant_type": "client_credentials", "client_id": self.keys[0], "client_secret": self.keys[1]}
        reply = await self.client.request("POST", site / "oauth2/token", limits_by_403=True, data=form)
        if reply.status in (400, 401):
            raise PysentiError(f"deviantart refuses the keys in {' and '.join(self.key_variables)}")
        return text(json_of(reply)["access_token"])


def read_search(reply: Any) -> list[tuple[str, Photo, bool]]:
    return [
        (text(found["deviationid"]), _photo(found), bool(found.get("is_mature")))
        for found in reply["results"]
    ]


def _photo(found: Any) -> Photo:
    author = found.get("author") or {}  # a deleted one has little but its id
    picture = (
        (found.get("preview") or found["content"]) if found.get("content") else {}
    )  # the smaller of the two
    return Photo(
        id=text(found["deviationid"]),
        url=text(picture.get("src")),
        owner=text(author.get("userid")),
        owner_name=text(author.get("username")),
        licence="",
        page=text(found.get("url")),
        title=text(found.get("title")),
        may_have_comments=(found.get("stats") or {}).get("comments") != 0,
    )


def read_licences(reply: Any) -> dict[str, str]:
    return {text(found["deviationid"]): text(found.get("license")) for found in reply["metadata"]}


def read_comments(reply: Any) -> list[tuple[str, str]]:
    return [
        (text(said["commentid"]), "" if said.get("hidden") else text(said["body"]))
        for said in reply["thread"]
    ]
