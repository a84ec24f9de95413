"""BVLC's ILSVRC weights and mean image, downloaded once."""

from __future__ import annotations

import gzip
import io
import tarfile
import zlib
from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.base.files import cache_folder, exclusive, write_bytes
from pysenti.base.progress import note

ADDRESS = "http://dl.caffe.berkeleyvision.org/"
WEIGHTS = {
    "caffenet": ("bvlc_reference_caffenet.caffemodel", "sha1:4c8d77deb20ea792f84eb5e6d0a11ca0a8660a46"),
    "inception": ("bvlc_googlenet.caffemodel", "sha1:405fc5acd08a3bb12de8ee5e23a96bec22f08204"),
}
MEAN_ARCHIVE, MEAN_NAME = "caffe_ilsvrc12.tar.gz", "imagenet_mean.binaryproto"


def ilsvrc_weights(architecture: str) -> Path:
    return _fetch(*WEIGHTS[architecture], "Give a copy as WEIGHTS=file, or ask for WEIGHTS=scratch")


def ilsvrc_mean() -> Path:
    """BVLC publishes no checksum for this archive; gzip's own guards it against damage."""
    path, advice = cache_folder() / MEAN_NAME, f"Give a copy of its {MEAN_NAME} as MEAN=file"
    if not path.is_file():
        archive = _fetch(MEAN_ARCHIVE, None, advice)
        try:
            with tarfile.open(fileobj=io.BytesIO(gzip.decompress(archive.read_bytes()))) as members:
                found = [member for member in members if Path(member.name).name == MEAN_NAME]
                write_bytes(path, members.extractfile(found[0]).read())  # type: ignore[union-attr]
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, IndexError):
            raise PysentiError(f"{ADDRESS}{MEAN_ARCHIVE}: the download is damaged. {advice}") from None
        finally:
            archive.unlink(missing_ok=True)
    return path


def _fetch(name: str, checksum: str | None, advice: str) -> Path:
    import pooch

    path = cache_folder() / name
    with exclusive(path, wait=True):
        if not path.exists():
            note(f"Fetching {ADDRESS}{name}, once")
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(ADDRESS + name, checksum, name, path.parent)
        except ValueError:
            raise PysentiError(f"{ADDRESS}{name}: the download has the wrong checksum. {advice}") from None
        except OSError as error:
            raise PysentiError(
                f"cannot download {ADDRESS}{name} ({type(error).__name__}). {advice}"
            ) from None
    return path
