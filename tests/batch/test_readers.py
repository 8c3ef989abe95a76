import csv
import json
import sys
import zipfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truecast.batch.readers import read_rows
from truecast.batch.readers.rows import InvalidRow
from truecast.storage.errors import BatchError

ROWS = [("a", "안녕, 세상"), ("b", "two")]


def write_file(directory, name, content):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", 'id,text\na,"안녕, 세상"\nb,two'),
        ("bom.CSV", '\ufeff"id","text"\r\na,"안녕, 세상"\r\nb,two\r\n'),
        ("mac.csv", 'id,text\ra,"안녕, 세상"\rb,two\r'),
        ("semicolons.csv", "sep=;\nid;text\na;안녕, 세상\nb;two\n"),
        ("title.csv", 'Orders, March\n,\n\nid,text\na,"안녕, 세상"\n\n,\nb,two\n,\n'),
        ("title-is-the-column.csv", 'Text,\n\nid,text\na,"안녕, 세상"\nb,two\n'),
        ("wide-title.csv", 'By:,Kim,On:,March 4\nid,text,2026\na,"안녕, 세상"\nb,two\n'),
        ("header.csv", ' Text , ID \n"안녕, 세상", a\ntwo, b\n'),
        ("spaces.csv", 'id, text\na, "안녕, 세상"\nb, two \n'),
        ("trailing.csv", 'id,text\na,"안녕, 세상",\nb,two,,\n'),
        ("joined.csv", 'id,text\na,"안녕, 세상"\nid,text\nb,two\n'),
        ("tabs.tsv", "id\ttext\na\t안녕, 세상\nb\ttwo\n"),
        ("lines.jsonl", '\ufeff{"id": "a", "text": "안녕, 세상"}\r\n\r\n{"Text": "two", "ID": "b"}'),
    ],
)
def test_common_export_formats_yield_same_rows(tmp_path, name, content):
    assert list(read_rows(write_file(tmp_path, name, content))) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("comma.csv", 'id,text\na,"x\ny"\nb,hello, world\n', "line 4: 3 cells under a header of 2"),
        ("comma-then-blank.csv", "id,text,note\na,hello, world,\n", "line 2: 4 cells"),
        ("one-column.csv", "text\nhello, world\n", "line 2: 2 cells"),
        ("unclosed.csv", 'id,text\na,one\nb,"two\nc,three\n', "line 3: a quoted cell does not close"),
        ("closed-by-the-next.csv", 'id,text\na,"one\nb,"two"\n', "line 2: a quoted cell does not close"),
        ("column.csv", "id;body\na;b\n", "no column 'text'.*--column: 'id', 'body'"),
        ("chat.csv", "id,type,body\n1,text,hi\n2,image,\n", "--column: 'id', 'type', 'body'"),
        ("chat.csv", "type,body\nimage,\ntext,hi\ntext,bye\n", "--column: 'type', 'body'"),
        ("twice.csv", "Text,TEXT\na,b\n", "2 columns named 'text'"),
        ("empty.csv", "", "empty"),
        ("korean.csv", b"text\n" + b"row\n" * 9000 + "안녕".encode("cp949"), "--encoding.*cp949"),
        ("wide.csv", "id,text\na,b\n".encode("utf-16-le"), r"no column 'text'.*\\x00"),
        ("broken.jsonl", '{"text": "a"}\n{"text": "b', "line 2: not JSON"),
        ("list.jsonl", "[1]", "line 1: not an object"),
        ("column.jsonl", '{"body": "a"}', "no column 'text'.*'body'"),
        ("damaged.xlsx", "id,text", "as an Excel workbook"),
        ("damaged.parquet", "id,text", "as a Parquet file"),
        ("old.xls", "", r"\.xlsx"),
    ],
    ids=lambda value: value[:20],
)
def test_malformed_input_error_names_cause(tmp_path, name, content, message):
    with pytest.raises(BatchError, match=message):
        len(read_rows(write_file(tmp_path, name, content)))


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_encoding_option_decodes_file(tmp_path, encoding):
    path = write_file(tmp_path, "in.csv", '번호,내용\na,"안녕, 세상"\nb,two'.encode(encoding))
    assert list(read_rows(path, "내용", id_column="번호", encoding=encoding)) == ROWS
    with pytest.raises(BatchError, match="no encoding named"):
        len(read_rows(path, encoding="korean-excel"))


def test_missing_ids_and_empty_cells_are_preserved(tmp_path):
    path = write_file(tmp_path, "in.csv", "id,text,note\n007,a\n007,,x\n,c,\nd\n")
    assert list(read_rows(path)) == [("007", "a"), ("007", ""), (None, "c"), ("d", "")]
    with pytest.raises(BatchError, match="--id-column"):
        len(read_rows(path, id_column="key"))
    assert list(read_rows(write_file(tmp_path, "in.csv", "text\na\n\nb\n"))) == [(1, "a"), (2, "b")]
    path = write_file(tmp_path, "in.jsonl", '{"id": 5, "text": null}\n{"text": 12}\n{"id": "x"}')
    assert list(read_rows(path)) == [(5, ""), (None, "12"), ("x", "")]
    path = write_file(tmp_path, "in.jsonl", '{"text": "a"}\n{"id": 1, "text": "b"}')
    assert list(read_rows(path)) == [(None, "a"), (1, "b")]


def test_long_multiline_cell_is_read(tmp_path):
    text = "a line, long\n" * 30_000
    assert list(read_rows(write_file(tmp_path, "in.csv", f'text\n"{text}"\nb'))) == [(1, text), (2, "b")]


@settings(max_examples=60)
@given(st.lists(st.text('a ,;\t|"\r\n한', min_size=1), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_csv_writer_output_round_trips(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [(f"r{index}", text.strip(" ")) for index, text in enumerate(texts)]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *rows])
    assert list(read_rows(path)) == rows


def test_workbook_yields_displayed_values(tmp_path):
    import openpyxl

    workbook, path = openpyxl.Workbook(), tmp_path / "in.xlsx"
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("March")
    for cells in [
        ["Orders"],
        [],
        [None, "ID", " Text"],
        [None, 1.0, "a_x000D_\nb"],
        [],
        [None, "k", 12],
        [None, 3],
        [None, date(2026, 3, 4), date(2026, 3, 5)],
    ]:
        sheet.append(cells)
    sheet["B7"].number_format = "00000"
    workbook.save(path)
    assert list(read_rows(path)) == [(1, "a\r\nb"), ("k", "12"), ("00003", ""), ("2026-03-04", "2026-03-05")]
    workbook.copy_worksheet(sheet)
    workbook.save(path)
    with pytest.raises(BatchError, match="--sheet"):
        len(read_rows(path))
    assert len(read_rows(path, sheet="March")) == 4


def test_missing_extra_raises_batch_error(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(BatchError, match="'xlsx' extra"):
        len(read_rows(write_file(tmp_path, "in.xlsx", "")))


def test_parquet_columns_are_selected(tmp_path):
    import pyarrow
    import pyarrow.parquet

    table = pyarrow.table({"day": [date(2026, 3, 4)] * 2, "Text": ["a", None]})
    pyarrow.parquet.write_table(table, path := tmp_path / "in.parquet")
    assert list(read_rows(path)) == [(1, "a"), (2, "")]
    assert next(iter(read_rows(path, id_column="day"))) == ("2026-03-04", "a")


def test_directory_yields_one_row_per_visible_file(tmp_path):
    (tmp_path / "more").mkdir()
    for name, content in {
        "b.txt": "\ufefftwo\r\nlines\r\n",
        "more/c.md": "",
        "a.txt": "one",
        ".DS_Store": b"\xff",
    }.items():
        write_file(tmp_path, name, content)
    assert list(read_rows(tmp_path)) == [("a.txt", "one"), ("b.txt", "two\nlines"), ("more/c.md", "")]


def test_reading_is_lazy(tmp_path):
    path = write_file(tmp_path, "in.jsonl", json.dumps("first") + "\nnot JSON")
    assert next(iter(read_rows(path))) == (1, "first")


def assert_rows(path, expected):
    """Compare all rows with `expected`, where a text that starts with `!` is part of an error message."""
    rows = list(read_rows(path).iter_all_rows())
    assert [row_id for row_id, _ in rows] == [row_id for row_id, _ in expected]
    for (_, text), (_, expected_text) in zip(rows, expected, strict=True):
        if expected_text.startswith("!"):
            assert isinstance(text, InvalidRow) and expected_text[1:] in text.message
        else:
            assert text == expected_text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,text,\n7,pens,\n8,ink\n", [("7", "pens"), ("8", "ink")]),
        (",id,text\n0,7,pens\n", [("7", "pens")]),
        ("id,text,,\n7,합계 9,900원\n8,ink,,\n", [("7", "!line 2: column 3 has a value"), ("8", "ink")]),
        ("id;text;;note\n7;red; blue;\n8;ink;;x\n", [("7", "!column 3"), ("8", "ink")]),
        ("id,text,note,\n7,red, blue,urgent\n", [("7", "!column 4")]),
        ('id,text,\n7,"red, ""blue""",urgent\n', [("7", 'red, "blue"')]),
        ("text,id\nred, blue,7\nink,8\n", [(None, "!3 cells"), ("8", "ink")]),
        ('id\ttext\n7\t"Great" pens\n8\tink\n', [("7", "!line 2: a quoted cell"), ("8", "ink")]),
        ('id,text\n7,a 27" screen\n8,a 32" screen\n', [("7", 'a 27" screen'), ("8", 'a 32" screen')]),
        ('id,text\nA-9,"big\nA-10,pens\nA-11,27"\nA-12,ink\n', [("A-9", "!spans 3 lines"), ("A-12", "ink")]),
        ('id,text\n7,"big\n8,100 rulers 12"\n', [("7", "!line 2: a quoted cell spans 2 lines")]),
        ('id,text\n9f3a,"big\r\n\r\nc41e,27"\r\n', [("9f3a", "!separate rows")]),
        ('id,text\na,"big\nb,pens\nc,27"\n', [("a", "!separate rows")]),
        ('text,id\n"big,7\n27",8\nink,9\n', [(None, "!separate rows"), ("9", "ink")]),
        ('date,text\n2026-03-04,"big\n2026-03-05,27"\n', [(1, "!separate rows")]),
    ],
)
def test_csv_defect_invalidates_only_its_row(tmp_path, content, expected):
    assert_rows(write_file(tmp_path, "in.csv", content), expected)


@pytest.mark.parametrize(
    "text",
    ["Hello\nThanks, Kim", "합계\n12,000원\n3,500원", "Preis\n3,50 Euro", "Order:\n8,pens\n9,ink", "a\n\n"],
)
def test_multiline_text_with_commas_is_one_row(tmp_path, text):
    path = write_file(tmp_path, "in.csv", f'id,text\n7,"{text}"\n8,ink\n')
    assert list(read_rows(path)) == [("7", text), ("8", "ink")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "tw', "line 2: not JSON"),
        ("[" * 200_000, "line 2: not JSON"),
        ("12", "line 2: not an object"),
        ('{"text": "a", "text": "b"}', "line 2: the key of the id or of the text is duplicated"),
        (r'{"text": "so \udc00 good"}', "row 2: the text has a lone surrogate (U+DC00) at offset 3"),
    ],
    ids=lambda value: value[:20],
)
def test_json_lines_defect_invalidates_only_its_row(tmp_path, line, message):
    path = write_file(tmp_path, "in.jsonl", f'"one"\n{line}\n\ufeff{{"text": "\\ud83d\\ude00"}}\n')
    assert_rows(path, [(1, "one"), (2, f"!{message}"), (3, "😀")])
    assert read_rows(path).count_all_rows() == 3


def test_mostly_invalid_file_is_rejected(tmp_path):
    path = write_file(tmp_path, "in.jsonl", json.dumps(["one", "two"], indent=2))
    with pytest.raises(BatchError, match=r"line 1: not JSON.*3 of 4 rows"):
        read_rows(path).count_all_rows()


@pytest.fixture
def small_row_limit(monkeypatch):
    for module in "rows", "text_file", "delimited", "json_lines", "directory":
        monkeypatch.setattr(f"truecast.batch.readers.{module}.MAX_ROW_LENGTH", 100)


@pytest.mark.usefixtures("small_row_limit")
@pytest.mark.parametrize("length", [97, 98, 99, 100, 199, 1000])
def test_oversized_row_is_invalid_and_next_row_is_read(tmp_path, length):
    text, error = "x" * length, "!exceeds the size limit of 100 characters"
    for cell in text, f'"{text}"':
        path = write_file(tmp_path, "in.csv", f"id,text\r\n7,{cell}\r\n8,ink\r\n")
        assert_rows(path, [("7", error), ("8", "ink")])
    assert_rows(write_file(tmp_path, "in.jsonl", f'"{text}x"\n"ink"'), [(1, error), (2, "ink")])
    (directory := tmp_path / "texts").mkdir()
    write_file(directory, "a.txt", text * 2)
    assert_rows(directory, [("a.txt", error)])


@pytest.mark.usefixtures("small_row_limit")
def test_unclosed_quote_is_rejected_at_size_limit(tmp_path):
    with pytest.raises(BatchError, match=r"line 2: exceeds the size limit.*unclosed quote"):
        len(read_rows(write_file(tmp_path, "in.csv", 'id,text\n7,"big\n' + "8,ink\n" * 100)))


def test_directory_links_are_followed_once(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    (root / "real").mkdir(parents=True)
    outside.mkdir()
    write_file(root, "real/a.txt", "one")
    write_file(root, "photo.raw", b"\xff\xd8")
    write_file(outside, "b.txt", "two")
    write_file(tmp_path, "unrelated.txt", "three")
    links = {"alias": root / "real", "linked": outside, "real/loop": root, "up": tmp_path, "self": "self"}
    for name, target in (links | {"linked/back": root}).items():
        (root / name).symlink_to(target)
    expected = [("linked/b.txt", "two"), ("photo.raw", "!not utf-8"), ("real/a.txt", "one")]
    assert_rows(root, [*expected, ("self", "!cannot read")])


def write_workbook(directory, cells, shared_strings=()):
    """Write a one-column workbook from raw XML. Each of `cells` is a cell's attributes and content."""
    import openpyxl

    openpyxl.Workbook().save(path := directory / "in.xlsx")
    with zipfile.ZipFile(path) as template:
        parts = {name: template.read(name).decode() for name in template.namelist()}
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    cells = [('t="str"', "<v>text</v>"), *cells]
    rows = "".join(f"<row><c {attributes}>{content}</c></row>" for attributes, content in cells)
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {namespace}><sheetData>{rows}</sheetData></worksheet>"
    items = "".join(f"<si><t>{text}</t></si>" for text in shared_strings)
    parts["xl/strings.xml"] = f"<sst {namespace}>{items}</sst>"
    override = f'<Override PartName="/xl/strings.xml" ContentType="{openpyxl.xml.constants.SHARED_STRINGS}"/>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
        "<Override", f"{override}<Override", 1
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("img_x005F_x0720_v2", "img_x0720_v2"),
        ("_x005F_x005F_x0041_", "_x005FA"),
        ("box005F_1", "box005F_1"),
        ("a_x000D_b", "a\rb"),
        ("_xD83D__xDE00_", "😀"),
        ("_xD83D_", "!lone surrogate"),
    ],
)
def test_workbook_escapes_are_decoded_once(tmp_path, stored, expected):
    cells = [('t="s"', "<v>0</v>"), ('t="inlineStr"', f"<is><t>{stored}</t></is>")]
    assert_rows(write_workbook(tmp_path, cells, [stored]), [(1, expected), (2, expected)])


def test_workbook_formula_requires_cached_value(tmp_path):
    cells = [
        ('t="str"', "<f>B2</f><v>pens</v>"),
        ("", "<f>B3</f><v/>"),
        ('t="str"', '<f>""</f><v></v>'),
        ('s="0"', ""),
        ("", "<f>B6</f><v>0</v>"),
        ("", "<v>0</v>"),
        ('t="e"', "<f>NA()</f><v>#N/A</v>"),
    ]
    errors = ["!A3: its formula has no cached value", "!A6: its formula has no cached value"]
    expected = ["pens", *errors, "0", "!A8: it contains the error value #N/A"]
    assert_rows(write_workbook(tmp_path, cells), list(enumerate(expected, 1)))


def test_workbook_rows_are_not_padded_to_formatted_columns(tmp_path, monkeypatch):
    import openpyxl

    from truecast.batch.readers import workbook as workbook_reader

    workbook, widths, get_values = openpyxl.Workbook(), [], workbook_reader._get_values
    for row_number in range(1, 61):
        workbook.active.cell(row_number, 1, "text" if row_number == 1 else "pens")
        workbook.active.cell(row_number, 2000).number_format = "0.0"
    workbook.save(path := tmp_path / "in.xlsx")
    monkeypatch.setattr(
        workbook_reader, "_get_values", lambda row: widths.append(len(row)) or get_values(row)
    )
    assert len(read_rows(path)) == widths.count(1) == 59


def test_workbook_decompression_is_limited(tmp_path, monkeypatch):
    path = write_workbook(tmp_path, [('t="s"', "<v>0</v>")], ["x" * 5_000_000])
    assert len(read_rows(path)) == 1
    monkeypatch.setattr("truecast.batch.readers.workbook.MIN_SIZE_FOR_RATIO_CHECK", 1_000_000)
    with pytest.raises(BatchError, match=r"decompresses to 5,0\d\d,\d+ bytes, above its limit"):
        len(read_rows(path))


def test_undecodable_parquet_cell_invalidates_only_its_row(tmp_path):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"text": [b"\xff", b"ink"]}), path := tmp_path / "in.parquet")
    assert_rows(path, [(1, "!row 1: not utf-8"), (2, "ink")])
