"""Builds PDF, DOCX, HTML and email files with the libraries that applications use."""

import random
from email.message import EmailMessage
from html import escape
from io import BytesIO

import docx
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

KOREAN_FONT = "HYSMyeongJo-Medium"
registerFont(UnicodeCIDFont(KOREAN_FONT))


def create_image(size=120):
    """A PNG of noise, of about 3 * size * size bytes."""
    buffer = BytesIO()
    Image.frombytes("RGB", (size, size), random.Random(size).randbytes(3 * size * size)).save(buffer, "PNG")
    return buffer.getvalue()


def create_pdf(*pages, **options):
    """Each page is a text, or a function that draws on the canvas."""
    buffer = BytesIO()
    canvas = Canvas(buffer, invariant=True, **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            draw_table(canvas, [[line] for line in page.splitlines()])
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def draw_scan(canvas):
    canvas.drawImage(ImageReader(BytesIO(create_image())), 0, 0, 595, 842)


def draw_table(canvas, rows, *, top=800, by_column=False):
    """The first column is left-aligned, and the others are right-aligned."""
    cells = [(row, column, text) for row, texts in enumerate(rows) for column, text in enumerate(texts)]
    for row, column, text in sorted(cells, key=lambda cell: cell[1]) if by_column else cells:
        canvas.setFont("Helvetica" if text.isascii() else KOREAN_FONT, 10)
        if column:
            canvas.drawRightString(230 + 90 * column, top - 14 * row, text)
        else:
            canvas.drawString(40, top - 14 * row, text)


def save_docx(document):
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def create_docx(*pages):
    """Each page is a list of rows. A row with one cell is a paragraph."""
    document = docx.Document()
    for index, rows in enumerate(pages):
        if index:
            document.add_page_break()
        table = None
        for cells in rows:
            if len(cells) == 1:
                document.add_paragraph(cells[0])
                continue
            table = table or document.add_table(0, len(cells))
            for cell, text in zip(table.add_row().cells, cells, strict=True):
                cell.text = text
    return save_docx(document)


def create_html(*pages):
    """Takes the same pages as `create_docx`."""
    tables = (
        "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>" for cells in rows)
        for rows in pages
    )
    body = "".join(f"<table>{table}</table>" for table in tables)
    return f"<!DOCTYPE html><style>table {{ break-after: page }}</style>{body}".encode()


def create_email(body="See the attachment.", attachments=(), date="Tue, 03 Mar 2026 23:30:00 -0800"):
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = "billing@example.com", "청구서", date
    message.set_content(body, cte="base64")
    for name, content in attachments:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message
