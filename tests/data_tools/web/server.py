"""A loopback server that plays photo hosts, Flickr and DeviantArt, faults included."""

import asyncio
import io
import random
import threading
import time
import zlib
from collections import Counter
from contextlib import contextmanager, suppress
from functools import lru_cache

from aiohttp import web
from PIL import Image

KEYS = {
    "FLICKR_API_KEY": "flickr-key-7f3a",
    "DEVIANTART_CLIENT_ID": "client-id-91c2",
    "DEVIANTART_CLIENT_SECRET": "client-secret-55d0",
}
COLOURS = {"red": (220, 30, 30), "blue": (30, 30, 220)}


@lru_cache(maxsize=None)
def picture(name, kind="JPEG"):
    """Each name has its own, in the colour that the name has in it."""
    noise = random.Random(name)
    colour = next((colour for word, colour in COLOURS.items() if word in name), (128, 128, 128))
    pixels = bytes(level + noise.randrange(-25, 25) for _ in range(16 * 16) for level in colour)
    buffer = io.BytesIO()
    Image.frombytes("RGB", (16, 16), pixels).save(buffer, kind)
    return buffer.getvalue()


def page_of_html(status=200, **headers):
    return web.Response(
        status=status, text="<!DOCTYPE html><p>Sorry", content_type="text/html", headers=headers
    )


class Server:
    def __init__(self):
        self.flickr, self.deviantart = [], []  # what the services hold
        self.requests = []  # of (what was asked, when)
        self.tries, self.answered = Counter(), Counter()
        self.at_once = self.most_at_once = 0
        self.delay = 0
        self.body = picture
        self.faulty = False  # whether most calls fail at first
        self.token_life, self.tokens = 10**9, {}  # in calls
        self.interfere = lambda request: None  # may return a reply in place of the usual one

    def asked(self, part=""):
        return [what for what, _ in self.requests if part in what]

    def add(self, service, count, tags="", title="", comments=(), kind="ok", **more):
        for _ in range(count):
            number = 1000 + len(self.flickr) + len(self.deviantart)
            url = f"{self.url}/{kind}/{tags}{title.replace(' ', '')}{number}.jpg"
            uploaded = 1_100_000_000 + number * 7919 % 10007 * 50_000
            photo = {"id": str(number), "tags": tags, "title": title, "url": url, "uploaded": uploaded}
            getattr(self, service).append({**photo, "comments": list(comments), **more})

    async def handle(self, request):
        what = request.path_qs
        self.requests.append((what, time.monotonic()))
        self.tries[what] += 1
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            await asyncio.sleep(self.delay)
            reply = self.interfere(request)
            if reply is not None:
                return reply
            kind = request.path.split("/")[1]
            if kind in ("oauth2", "api") and "gzip" not in request.headers.get("Accept-Encoding", ""):
                return page_of_html(403)  # as DeviantArt's documentation says
            if kind == "oauth2":
                return await self.token(request)
            if kind not in ("rest", "api"):
                return await self.photo(request, kind)
            fault = zlib.crc32(what.encode()) % 12 if self.faulty and self.tries[what] == 1 else None
            if fault in (0, 1):
                return page_of_html(429 if fault else 200)
            if fault in (2, 3) and kind == "rest":
                return web.json_response(
                    {"stat": "fail", "code": 0 if fault == 2 else 201, "message": "Sorry"}
                )
            if fault == 4 and not self.tries[f"stalled {kind}"]:
                self.tries[f"stalled {kind}"] = 1
                await asyncio.sleep(60)
            reply = self.flickr_call(request.query) if kind == "rest" else self.deviantart_call(request)
            self.answered[what] += reply.status == 200
            reply.enable_compression()
            return reply
        finally:
            self.at_once -= 1

    async def photo(self, request, kind):
        name, is_first_try = request.path.rpartition("/")[2], self.tries[request.path_qs] == 1
        body = self.body(name)
        redirects = {
            "moved": f"/ok/{name}",
            "unavailable": "/png/photo_unavailable.png",
            "shrug": "/png/shrug.png",
            "loop": request.path,
            "to": request.query.get("address"),
        }
        if kind in redirects:
            return web.Response(status=302, headers={"Location": redirects[kind]})
        if kind in ("404", "410", "403", "500", "html"):
            return page_of_html(200 if kind == "html" else int(kind))
        if kind == "busy" and is_first_try:
            return page_of_html(429, **{"Retry-After": request.query.get("wait", "0")})
        if kind in ("cut", "endless") or (kind == "stall" and is_first_try):
            reply = web.StreamResponse(
                headers={} if kind == "endless" else {"Content-Length": str(len(body))}
            )
            await reply.prepare(request)
            await reply.write(body[:100])
            with suppress(ConnectionError):
                while kind == "endless":
                    await reply.write(bytes(1 << 14))
                    await asyncio.sleep(0.001)
            await asyncio.sleep(60 if kind == "stall" else 0)
            reply.force_close()
            return reply
        bodies = {"half": body[:-40], "empty": b""}
        self.answered[request.path_qs] += 1
        return web.Response(body=picture(name, "PNG") if kind == "png" else bodies.get(kind, body))

    def flickr_call(self, query):
        if query["api_key"] != KEYS["FLICKR_API_KEY"]:
            return web.json_response(
                {"stat": "fail", "code": 100, "message": f"Invalid API Key {query['api_key']}"}
            )
        if query["method"] == "flickr.photos.comments.getList":
            photo = next(photo for photo in self.flickr if photo["id"] == query["photo_id"])
            if photo.get("deleted"):
                return web.json_response({"stat": "fail", "code": 1, "message": "Photo not found"})
            said = (
                {"comment": [{"_content": text} for text in photo["comments"]]} if photo["comments"] else {}
            )
            return web.json_response({"stat": "ok", "comments": {"photo_id": photo["id"], **said}})
        start, end = int(query.get("min_upload_date", 0)), int(query.get("max_upload_date", 2**40))
        tag, words, licences = query.get("tags"), query.get("text"), query.get("license", "4").split(",")
        found = [
            photo
            for photo in self.flickr
            if start <= photo["uploaded"] <= end
            and (
                tag == photo["tags"]
                if tag
                else words in photo["title"] or words.replace(" ", "") == photo["tags"]
            )
            and ("license" not in query or str(photo.get("license", 4)) in licences)
        ]
        size = min(int(query["per_page"]), 500)
        page = min(int(query["page"]), 4000 // size)  # later pages repeat
        shown = [
            {
                **{key: photo[key] for key in ("id", "title", "tags", "count_comments") if key in photo},
                "owner": f"{photo['id']}@N00",
                "ownername": "=Ann",
                "license": photo.get("license", 4),
                "description": {"_content": "Line one,\nand two"},
                "url_m": photo["url"],
            }
            for photo in found[(page - 1) * size : page * size]
        ]
        counts = {"page": page, "pages": str(-(-len(found) // size)), "total": str(len(found))}
        return web.json_response({"stat": "ok", "photos": {**counts, "photo": shown}})

    async def token(self, request):
        form = await request.post()
        if dict(form) != {
            "grant_type": "client_credentials",
            "client_id": KEYS["DEVIANTART_CLIENT_ID"],
            "client_secret": KEYS["DEVIANTART_CLIENT_SECRET"],
        }:
            return web.json_response({"error": "invalid_client", "error_description": str(form)}, status=401)
        token = f"token-e41b-{len(self.tokens)}"
        self.tokens[token] = self.token_life
        return web.json_response({"access_token": token, "expires_in": 3600})

    def deviantart_call(self, request):
        token, query = request.headers["Authorization"].split()[1], request.query
        self.tokens[token] -= 1
        if self.tokens[token] < 0:
            return web.json_response({"error": "invalid_token", "status": "error"}, status=401)
        if request.path.endswith("deviation/metadata"):
            ids = [value for key, value in query.items() if key.startswith("deviationids[")]
            return web.json_response(
                {"metadata": [{"deviationid": one, "license": "No License"} for one in ids]}
            )
        if request.path.endswith("browse/tags"):
            key, items = (
                "results",
                [
                    {
                        "deviationid": photo["id"],
                        "is_mature": photo.get("mature", False),
                        "author": {"userid": f"U{photo['id']}", "username": "bo"},
                        "stats": {"comments": len(photo["comments"])},
                        **({} if photo.get("writing") else {"content": {"src": photo["url"]}}),
                    }
                    for photo in self.deviantart
                    if photo["tags"] == query["tag"]
                ],
            )
        else:
            photo = next(
                photo for photo in self.deviantart if request.path.endswith(f"/deviation/{photo['id']}")
            )
            key, items = (
                "thread",
                [
                    {
                        "commentid": str(place),
                        "body": text,
                        "hidden": "hidden_by_owner" if "Hidden" in text else None,
                    }
                    for place, text in enumerate(photo["comments"])
                ],
            )
        start = int(query["offset"])
        end = start + min(int(query["limit"]), 50)
        following = end if start and end < len(items) else None  # null although there is more
        return web.json_response(
            {key: items[start:end], "has_more": end < len(items), "next_offset": following}
        )


@contextmanager
def serving():
    server, loop = Server(), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    async def start():
        runner = web.ServerRunner(web.Server(server.handle, handler_cancellation=True), shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return runner

    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    server.port = runner.addresses[0][1]
    server.url = f"http://127.0.0.1:{server.port}"
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
