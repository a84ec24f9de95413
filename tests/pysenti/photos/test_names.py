import pytest

from pysenti.base.errors import PysentiError
from pysenti.photos.names import PhotoFinder


@pytest.fixture
def finder(tmp_path):
    for name in ["a/my dog.JPG", "a/a/my dog.JPG", "a/1.jpg", "b/1.jpg", "__MACOSX/2.jpg", "a/v1.2.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("long" if name == "b/1.jpg" else "")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    return PhotoFinder(tmp_path)


@pytest.mark.parametrize(
    "name, path",
    [
        ("my dog.JPG", "a/my dog.JPG"),
        ("my dog", "a/my dog.JPG"),
        ("b\\1.jpg", "b/1.jpg"),
        ("v1.2", "a/v1.2.png"),
    ],
)
def test_a_photo_is_found_by_path_name_or_stem(finder, tmp_path, name, path):
    assert finder.find(name) == str(tmp_path / path)


@pytest.mark.parametrize("name", ["2.jpg", "c/1.jpg", "my dog.png", "dog.JPG", "a", ""])
def test_nothing_else_is_taken_for_it(finder, name):
    assert finder.find(name) is None


def test_two_different_photos_of_one_name_are_refused(finder):
    with pytest.raises(PysentiError, match="give more of its path"):
        finder.find("1.jpg")


def test_accents_match_however_they_are_composed(tmp_path):
    (tmp_path / "nin\u0303o.jpg").touch()
    assert PhotoFinder(tmp_path).find("ni\u00f1o.jpg") == str(tmp_path / "nin\u0303o.jpg")
