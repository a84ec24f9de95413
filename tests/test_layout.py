import re

from tests.support import ROOT


def test_the_library_never_imports_the_data_tools():
    sources = list((ROOT / "pysenti").rglob("*.py"))
    assert sources
    assert [path for path in sources if re.search(r"(from|import) data_tools", path.read_text())] == []


def test_the_shipped_weights_stay_under_40_megabytes():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "pysenti" / "shipped").rglob("*")) < 40e6
