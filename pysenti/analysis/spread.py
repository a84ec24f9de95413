"""One job's photos, shared out among torchrun's workers through the key-value store at which they meet.

The first worker offers parts of the list, takes some itself, and alone writes. It never waits for a part: one
that is overdue it does again. So a worker that is slow, dead or never comes costs only its share of speed.
"""

from __future__ import annotations

import json
import os
import uuid
from contextlib import suppress
from datetime import timedelta
from typing import Any, Callable, Iterable, Iterator, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.workers import Workers

Compute = Callable[[Sequence[str]], Iterable[dict]]  # from photos to a result for each
PHOTOS_PER_PART = 128
PARTS_AHEAD = 4  # for each worker


def shared_out(compute: Compute, photos: Sequence[str], settings: str) -> Iterable[dict]:
    """The first worker's side. `settings` is a fingerprint that the others must have too."""
    count = Workers.current().count
    if count == 1:
        return compute(photos)
    from torch.distributed import PrefixStore

    parts = [photos[start : start + PHOTOS_PER_PART] for start in range(0, len(photos), PHOTOS_PER_PART)]
    store, job = _store(), uuid.uuid4().hex  # a store can outlive its workers, with their keys in it
    store.set("job", json.dumps([job, settings, len(parts)]))
    return _lead(PrefixStore(job, store), compute, parts, PARTS_AHEAD * count)


def help_out(compute: Compute, settings: str) -> None:
    """The other workers' side. It ends in silence if the first worker has gone, which gives any message."""
    from torch.distributed import DistError, PrefixStore

    with suppress(DistError):
        store = _store()
        job, first_settings, count = json.loads(store.get("job"))
        if settings != first_settings:
            raise PysentiError(
                "this worker's model, options or precision differ from the first worker's; "
                "on unlike machines, give them all the same --precision"
            )
        store = PrefixStore(job, store)
        while (number := _take_part(store)) < count:
            if photos := json.loads(store.get(f"photos{number}")):
                store.set(f"results{number}", json.dumps(list(compute(photos))))


def _lead(store: Any, compute: Compute, parts: Sequence[Sequence[str]], ahead: int) -> Iterator[dict]:
    own: dict[int, list[dict]] = {}
    offered = 0
    for number, part in enumerate(parts):
        while offered < min(number + ahead, len(parts)):
            store.set(f"photos{offered}", json.dumps(list(map(os.path.abspath, parts[offered]))))
            offered += 1
        while number not in own and not store.check([f"results{number}"]):
            taken = _take_part(store) if store.add("taken", 0) < offered else number
            taken = taken if number <= taken < len(parts) else number
            own[taken] = list(compute(parts[taken]))
        results = own.pop(number, None) or json.loads(store.get(f"results{number}"))
        store.set(f"photos{number}", "[]")
        store.delete_key(f"results{number}")
        # Another machine may lack a photo that this one can read.
        again = iter(compute([photo for photo, result in zip(part, results) if "error" in result]))
        for photo, result in zip(part, results):
            yield next(again) if "error" in result else {**result, "image": photo}


def _take_part(store: Any) -> int:
    return store.add("taken", 1) - 1


def _store() -> Any:
    from torch.distributed import PrefixStore, rendezvous

    store, _, _ = next(rendezvous("env://", timeout=timedelta(hours=6)))
    return PrefixStore(f"pysenti{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)
