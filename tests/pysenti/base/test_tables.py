import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.base.errors import PysentiError
from pysenti.base.tables import csv_text, read_table, spreadsheet_safe

COLUMNS = {"image": ["file name"], "text": ["comment"]}


def read(folder, content, columns=COLUMNS, **options):
    (folder / "table.csv").write_bytes(content.encode())
    return list(read_table(folder / "table.csv", columns, **options))


@pytest.mark.parametrize(
    "content",
    [
        'image,text\na.jpg,"red, hot"\nb.jpg,cold\n',
        "image;text\ra.jpg;red, hot\rb.jpg;cold",
        "IMAGE\tText\r\na.jpg\tred, hot\r\nb.jpg\tcold\r\n",
        "File_Name| n| comment\na.jpg| 0| red, hot\nb.jpg| 1| cold\n",
        'My photos, 2016\n\nsep=,\ntext,image\n"red, hot",a.jpg\n,\n\ncold,b.jpg\n',
        '\ufeff"","image","text",\n1, a.jpg, "red, hot",\n2,"b.jpg" ,cold ,\n',
        'image,text\na.jpg,"red, hot"\nimage,text\nb.jpg,cold\n',
        "image,text,\na.jpg,red, hot\nb.jpg,cold,\n",
        "Photos\na.jpg;red, hot\nb.jpg;cold\n",
    ],
)
def test_one_table_saved_in_many_ways(tmp_path, content):
    rows = read(tmp_path, content, free_text="text", headerless=r".+\.jpg")
    assert [row for _, row in rows] == [["a.jpg", "red, hot"], ["b.jpg", "cold"]]


def test_rows_carry_the_line_that_they_start_on(tmp_path):
    rows = read(tmp_path, 'title\nimage,text\na,"one\r\n""two"""\n\nb,a 5" print\nc\n')
    assert rows == [(3, ["a", 'one\n"two"']), (6, ["b", 'a 5" print']), (7, ["c", ""])]


def test_the_best_alias_wins_and_an_optional_column_may_be_absent(tmp_path):
    rows = read(tmp_path, "comment,text,image\n1,2,3\n", {**COLUMNS, "split": []}, optional=["split"])
    assert rows == [(2, ["3", "2", ""])]


@pytest.mark.parametrize(
    "content, message",
    [
        ("\n \n", "the file is empty"),
        ("picture,words\na,b\n", "the columns image, text; it starts 'picture,words'"),
        ("image,text\na,b,c\n", "line 2: 3 cells where the table has 2 columns"),
        ('image,text\na,"open\nb,"next"\n', "line 2: a cell opens with a double quote"),
        ('image,text\na,b\nc,"cut off', "line 3: a cell opens with a double quote"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, content, message):
    with pytest.raises(PysentiError, match=message):
        read(tmp_path, content)


@given(st.lists(st.text("'=+-@\",;| \t\nañ").map(str.strip), max_size=5))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, texts):
    rows = [["a.jpg", text] for text in texts]
    assert not any(spreadsheet_safe(text).startswith(tuple("=+-@")) for text in texts)
    assert [row for _, row in read(tmp_path_factory.mktemp("csv"), csv_text([COLUMNS, *rows]))] == rows


def test_a_negative_number_stays_a_number():
    assert csv_text([[-1.5, "-1.5"]]) == "-1.5,'-1.5\n"
