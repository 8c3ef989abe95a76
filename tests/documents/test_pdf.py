import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader

from tests.support.documents import create_image, create_pdf, draw_scan, draw_table
from truecast import Media, ReplyError, load_document
from truecast.documents import pdf, pdf_integrity

ROWS = [["Item", "Debit", "Credit"], ["Rent", "1,200.00", ""], ["사무용 의자 환불", "", "35.50"]]
LINES = ["Item | Debit | Credit", "Rent | 1,200.00 |", "사무용 의자 환불 |  | 35.50"]


def read_lines(*pages, **options):
    document = load_document(create_pdf(*pages, **options))
    assert not document.parts
    return "\f".join(document.pages).splitlines()


def test_pages_are_separated_by_form_feeds_and_blank_pages_are_kept():
    document = load_document(create_pdf("One", "", "Three\nFour"))
    assert document.pages == ["One\n", "\n", "Three\nFour\n"]
    assert not document.parts


@pytest.mark.parametrize("by_column", [False, True])
def test_table_row_is_one_line_with_its_empty_cells(by_column):
    assert read_lines(partial(draw_table, rows=ROWS, by_column=by_column)) == LINES


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.from_regex(r"[A-Z0-9]{1,4}( [a-z0-9]{1,3})?", fullmatch=True), min_size=4, max_size=4),
        min_size=1,
    ),
    st.booleans(),
)
def test_any_table_is_read_in_row_order(rows, by_column):
    rows = rows[:40]
    assert read_lines(partial(draw_table, rows=rows, by_column=by_column)) == list(map(" | ".join, rows))


def test_columns_continue_on_the_next_page():
    pages = [partial(draw_table, rows=ROWS[:2]), partial(draw_table, rows=ROWS[2:])]
    assert read_lines(*pages)[-1] == LINES[-1]


def test_prose_columns_are_read_one_after_the_other():
    lines = [f"Sentence {number} of a long agreement goes on here" for number in range(8)]

    def draw(canvas):
        for index, line in enumerate(lines):
            canvas.drawString(40 + 280 * (index // 4), 700 - 14 * (index % 4), line)
        canvas.drawString(250, 780, "Title")

    assert read_lines(draw) == ["Title", *lines]


def test_rotated_table_and_watermark_stay_separate():
    def draw(canvas):
        canvas.saveState()
        canvas.translate(595, 0)
        canvas.rotate(90)
        draw_table(canvas, ROWS, top=400)
        canvas.restoreState()
        canvas.rotate(45)
        canvas.drawString(300, 0, "COPY")

    assert read_lines(draw) == [*LINES, "COPY"]


def test_superscript_overprint_and_text_outside_the_page_do_not_change_a_number():
    def draw(canvas):
        canvas.drawString(40, 700, "Total 120")
        canvas.drawString(40.3, 700, "Total 120")
        canvas.drawString(-500, 700, "Total 999")
        text = canvas.beginText(40, 650)
        text.textOut("Tax 45")
        text.setRise(4)
        text.textOut("1")
        canvas.drawText(text)

    assert read_lines(draw) == ["Total 120", "Tax 45 1"]


def test_form_field_value_is_read():
    def draw(canvas):
        canvas.drawString(40, 700, "Vendor:")
        canvas.acroForm.textfield(name="vendor", value="Acme Ltd", x=120, y=694, height=20)

    assert read_lines(draw) == ["Vendor: | Acme Ltd"]


def draw_stamped_scan(canvas):
    draw_scan(canvas)
    canvas.drawString(40, 20, "Scanned on 2026-03-04")


def draw_nested_scan(canvas):
    canvas.beginForm("scan")
    canvas.drawImage(ImageReader(BytesIO(create_image())), 0, 0, 59, 84)
    canvas.endForm()
    canvas.drawString(40, 20, "Page 2")
    canvas.scale(10, 10)
    canvas.doForm("scan")


def draw_outlines(canvas):
    for index in range(50):
        canvas.circle(10 * index, 700, 4)


@pytest.mark.parametrize("draw", [draw_scan, draw_stamped_scan, draw_nested_scan, draw_outlines])
def test_scanned_page_among_text_pages_makes_the_file_media(draw):
    content = create_pdf("One", draw, "Three")
    document = load_document(content, name="mixed.pdf")
    assert document.parts == (Media(content, "application/pdf"),)
    assert document.parts[0].description == "mixed.pdf (no text layer on page 2)"
    assert [page.endswith("[attached image]\n") for page in document.pages] == [False, True, False]


def test_logo_and_background_are_not_scans():
    def draw_logo(canvas):
        canvas.drawImage(ImageReader(BytesIO(create_image())), 400, 700, 120, 120)
        canvas.drawString(40, 700, "Invoice")

    def draw_background(canvas):
        draw_scan(canvas)
        draw_table(canvas, ROWS * 6)

    assert read_lines(draw_logo, draw_background)[:3] == ["Invoice", "", LINES[0]]


def test_file_with_only_an_owner_password_is_read():
    assert read_lines("Total 5", encrypt=StandardEncryption("", "owner")) == ["Total 5"]


def create_raw_pdf(stream):
    return (
        b"%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type/Pages/Kids[3 0 R 5 0 R]/Count 2>> endobj\n"
        b"3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R>> endobj\n"
        + b"4 0 obj <</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream endobj\n" % (len(stream), stream)
        + b"trailer <</Root 1 0 R>>\n%%EOF\n"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (create_pdf("Total 5", encrypt="secret"), "it is encrypted"),
        (create_pdf("Total 5")[:-300], "truncated"),
        (b"%PDF-1.3\n1 0 obj\n<< >>\nendobj\n%%EOF\n", "damaged"),
        (b"", "truncated"),
        (create_raw_pdf(zlib.compress(b"BT (Total 5) Tj ET")), "page 2 is damaged"),
        (
            create_raw_pdf(zlib.compress(b"BT (Total 5) Tj ET").replace(b"\x9c", b"\x9c\xff")),
            "a compressed stream is damaged",
        ),
        (create_pdf("", ""), "it has no text"),
        (create_pdf("One", "Two").replace(b"/Contents 9", b"/Contents 0"), "page 2 is damaged"),
        (create_pdf("One", "Two").replace(b"/FlateDecode", b"/Flat\xffDecode", 1), "page 1 is damaged"),
    ],
    ids=range(9),
)
def test_unreadable_file_is_an_error_that_names_it(content, cause):
    with pytest.raises(ReplyError, match=rf"cannot read a\.pdf: .*{cause}") as error:
        load_document(content, name="a.pdf")
    assert error.value.kind == "invalid"


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_PAGES", "pages"), ("MAX_MARKUP_BYTES", "decompressed"), ("MAX_SOURCE_CHARACTERS", "characters")],
)
def test_file_above_a_limit_is_too_large(monkeypatch, limit, unit):
    monkeypatch.setattr(pdf if hasattr(pdf, limit) else pdf_integrity, limit, 2)
    with pytest.raises(ReplyError, match=unit) as error:
        load_document(create_pdf("One", "Two", "Three"))
    assert error.value.kind == "too_large"


def test_threads_load_files_concurrently():
    texts = [f"Invoice {number}\n" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert [
            document.pages[0] for document in pool.map(load_document, list(map(create_pdf, texts)))
        ] == texts
