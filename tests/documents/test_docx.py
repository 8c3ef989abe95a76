from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from docx.enum.section import WD_SECTION
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm

from tests.support.documents import create_docx, create_image, save_docx
from truecast import Media, ReplyError, load_document
from truecast.documents import docx as docx_reader


def read_body(markup):
    document = docx.Document()
    document.element.body[:0] = parse_xml(f"<w:body {nsdecls('w')}>{markup}</w:body>")
    return load_document(save_docx(document), name="a.docx").text.removesuffix("\f")


def create_run(text, prefix=""):
    return f"<w:r>{prefix}<w:t>{text}</w:t></w:r>"


def create_cell(text, prefix=""):
    return f"<w:tc><w:p>{create_run(text, prefix)}</w:p></w:tc>"


def test_paragraphs_and_tables_keep_their_order_and_pages():
    content = create_docx(
        [["청구서"], ["Item", "Debit", "Credit"], ["Two\nlines", "", "5"], ["Total 5"]], [["Terms"]]
    )
    assert load_document(content).pages == [
        "청구서\nItem | Debit | Credit\nTwo lines |  | 5\nTotal 5\n",
        "Terms\n",
    ]


def test_merged_cell_is_read_once_and_headers_and_footers_are_read():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Acme Ltd"
    document.sections[0].footer.paragraphs[0].text = "IBAN DE00"
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].merge(cells[1]).text, cells[2].text = "Total", "50"
    assert load_document(save_docx(document)).pages == ["Acme Ltd\nTotal |  | 50\nIBAN DE00\n"]


def test_tracked_changes_are_accepted_and_hidden_text_is_omitted():
    runs = f"<w:del><w:r><w:delText>10</w:delText></w:r></w:del><w:ins>{create_run('12')}</w:ins>"
    runs += f"<w:moveFrom>{create_run('3')}</w:moveFrom>" + create_run("9", "<w:rPr><w:vanish/></w:rPr>")
    assert read_body(f"<w:sdt><w:sdtContent><w:p>{runs}</w:p></w:sdtContent></w:sdt>") == "12\n"


def test_cell_inside_a_content_control_is_read():
    row = f"{create_cell('Pen')}<w:sdt><w:sdtContent>{create_cell('2')}</w:sdtContent></w:sdt>"
    assert read_body(f"<w:tbl><w:tr>{row}</w:tr></w:tbl>") == "Pen | 2\n"


def test_superscript_does_not_extend_a_number():
    superscript = create_run("1", '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>')
    assert read_body(f"<w:p>{create_run('45')}{superscript}</w:p>") == "45 1\n"


def test_each_page_break_counts_once():
    rendered = "<w:lastRenderedPageBreak/>"
    markup = f'<w:p>{create_run("One")}<w:r><w:br w:type="page"/></w:r></w:p>'
    markup += f"<w:p>{create_run('Two', rendered)}</w:p>"
    markup += f"<w:tbl><w:tr>{create_cell('Three', rendered)}{create_cell('3', rendered)}</w:tr></w:tbl>"
    assert read_body(markup) == "One\n\fTwo\n\fThree | 3\n"


@pytest.mark.parametrize(("start", "page_count"), [(WD_SECTION.NEW_PAGE, 2), (WD_SECTION.CONTINUOUS, 1)])
def test_section_break_starts_a_page_unless_it_is_continuous(start, page_count):
    document = docx.Document()
    document.add_paragraph("One")
    document.add_section(start)
    document.add_paragraph("Two")
    assert len(load_document(save_docx(document)).pages) == page_count


def test_large_picture_is_media_and_a_logo_is_a_placeholder():
    document = docx.Document()
    document.add_picture(BytesIO(create_image(10)), Cm(3))
    document.add_picture(BytesIO(create_image()), Cm(16))
    loaded = load_document(save_docx(document))
    assert loaded.parts == ("[image]\n[attached image]\n", Media(create_image(), "image/png"))


def test_embedded_file_is_an_error():
    with pytest.raises(ReplyError, match=r"a\.docx: it has an embedded file"):
        read_body("<w:altChunk/>")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (create_docx([["One"]])[:-100], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
        (create_docx([]), "no text"),
    ],
    ids=range(3),
)
def test_unreadable_file_is_an_error_that_names_it(content, cause):
    with pytest.raises(ReplyError, match=rf"cannot read a\.docx: .*{cause}"):
        load_document(content, name="a.docx")


def test_archive_is_rejected_by_its_decompressed_size(monkeypatch):
    monkeypatch.setattr(docx_reader, "MAX_MARKUP_BYTES", 1_000_000)
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 1_000_001)
    with pytest.raises(ReplyError, match="1,000,001 decompressed bytes") as error:
        load_document(buffer.getvalue())
    assert error.value.kind == "too_large"
