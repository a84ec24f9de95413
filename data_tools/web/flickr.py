"""Flickr's photo search and comments."""

from __future__ import annotations

import re
from typing import Any, AsyncIterator

from yarl import URL

from data_tools.web.failures import FAILED, Failure, Passing
from data_tools.web.service import Photo, Service, json_of, tag_of, text
from pysenti.base.errors import PysentiError

SEARCH, COMMENTS = "flickr.photos.search", "flickr.photos.comments.getList"
PER_PAGE = 500
MOST_RESULTS = 4000  # of one search; later pages repeat
ALL_TIME = (1, 2**31 - 1)  # fixed, so that a rerun asks the same questions
SIZES = ("url_m", "url_z", "url_o")  # 500 pixels long; 640; the original, for photos below those
EXTRAS = ",".join(["description", "license", "owner_name", "tags", "count_comments", *SIZES])
NOT_FOUND, BAD_KEY, TRY_AGAIN = 1, 100, (0, 10, 105, 201)
LICENCES = {
    "0": "All Rights Reserved",
    "1": "CC BY-NC-SA 2.0",
    "2": "CC BY-NC 2.0",
    "3": "CC BY-NC-ND 2.0",
    "4": "CC BY 2.0",
    "5": "CC BY-SA 2.0",
    "6": "CC BY-ND 2.0",
    "7": "No known copyright restrictions",
    "8": "United States Government Work",
    "9": "CC0 1.0",
    "10": "Public Domain Mark",
    "11": "CC BY 4.0",
    "12": "CC BY-SA 4.0",
    "13": "CC BY-ND 4.0",
    "14": "CC BY-NC 4.0",
    "15": "CC BY-NC-SA 4.0",
    "16": "CC BY-NC-ND 4.0",
}
SPACE_IN_CHINESE = re.compile(r"(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])")


class Flickr(Service):
    name = "flickr"
    key_variables = ("FLICKR_API_KEY",)

    async def search(self, query: str) -> AsyncIterator[tuple[str, Photo]]:
        """Section 4.1 of the MVSO report: the tag search first, then the free-text search."""
        words = " ".join(
            word.lstrip("-") for word in query.replace("_", " ").split()
        )  # a minus would exclude
        for source, asked in (
            ("tag", {"tags": tag_of(query)}),
            ("text", {"text": SPACE_IN_CHINESE.sub("", words)}),
        ):
            async for photo in self._results(asked, ALL_TIME):
                yield source, photo

    async def _results(self, asked: dict[str, str], dates: tuple[int, int]) -> AsyncIterator[Photo]:
        """The most relevant first. What the cap hides comes from halves of the upload dates, newest first."""
        total, _ = await self._page(asked, dates, 1)
        start, end = dates
        hidden = total > MOST_RESULTS
        if not hidden or dates == ALL_TIME or start == end:
            seen: set[str] = set()
            for number in range(1, -(-min(total, MOST_RESULTS) // PER_PAGE) + 1):
                _, photos = await self._page(asked, dates, number)
                hidden |= bool(photos) and seen.issuperset(photo.id for photo in photos)  # a repeated page
                for photo in photos:
                    seen.add(photo.id)
                    yield photo
        if hidden and start < end:
            halves = (((start + end) // 2 + 1, end), (start, (start + end) // 2))
            if min([(await self._page(asked, half, 1))[0] for half in halves]) >= total:
                return  # the dates narrow nothing, and halving them would not end
            for half in halves:
                async for photo in self._results(asked, half):
                    yield photo

    async def _page(
        self, asked: dict[str, str], dates: tuple[int, int], number: int
    ) -> tuple[int, list[Photo]]:
        parameters = {
            **asked,
            **({} if dates == ALL_TIME else {"min_upload_date": dates[0], "max_upload_date": dates[1]}),
            **({"license": self.settings.licences} if self.settings.licences else {}),
            "sort": "relevance",
            "safe_search": 1,  # Flickr shows nothing else to a caller who has not signed in
            "media": "photos",
            "extras": EXTRAS,
            "per_page": PER_PAGE,
            "page": number,
        }
        total, photos = await self.call(SEARCH, parameters, read_search)
        return total, [Photo(*photo) for photo in photos]

    async def comments(self, photo: Photo) -> list[str]:
        return await self.call(COMMENTS, {"photo_id": photo.id}, read_comments)

    async def send(self, method: str, parameters: dict[str, Any]) -> Any:
        query = {
            **parameters,
            "method": method,
            "api_key": self.keys[0],
            "format": "json",
            "nojsoncallback": 1,
        }
        reply = json_of(await self.client.request("GET", URL(self.settings.flickr_api), params=query))
        if reply["stat"] == "ok":
            return reply
        code = int(reply["code"])
        cause = f"error {code}, {self.quoted(reply.get('message', ''))}"
        if code == NOT_FOUND and method == COMMENTS:
            return {"comments": {}}  # deleted since the search
        if code == BAD_KEY:
            raise PysentiError(f"flickr refuses the key in {self.key_variables[0]}: {cause}")
        raise Passing(cause) if code in TRY_AGAIN else Failure(FAILED, cause)


def read_search(reply: Any) -> tuple[int, list[Photo]]:
    return int(reply["photos"]["total"] or 0), list(map(_photo, reply["photos"]["photo"]))


def _photo(found: Any) -> Photo:
    licence = text(found.get("license"))
    return Photo(
        id=text(found["id"]),
        url=text(next(filter(None, map(found.get, SIZES)), None)),
        owner=text(found["owner"]),
        owner_name=text(found.get("ownername")),
        licence=LICENCES.get(licence, licence and f"Flickr licence {licence}"),
        page=text(f"https://www.flickr.com/photos/{found['owner']}/{found['id']}"),
        title=text(found.get("title")),
        description=text((found.get("description") or {}).get("_content")),
        tags=text(found.get("tags")),
        may_have_comments=text(found.get("count_comments")) != "0",
    )


def read_comments(reply: Any) -> list[str]:
    return [text(comment["_content"]) for comment in reply["comments"].get("comment", [])]
