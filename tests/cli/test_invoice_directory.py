"""One command turns a directory of invoices in mixed formats into SQLite line items with evidence."""

import json
import random
import re
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import batched

from click.testing import CliRunner
from pydantic import BaseModel

from tests.support.documents import create_docx, create_email, create_html, create_pdf, draw_table
from truecast import Extractor, load_document
from truecast.cli import main
from truecast.core.messages import Reply

PRODUCTS = ["Copy paper A4", "Toner 26X", "Desk lamp", "Cable 2 m", "사무용 의자", "Stapler", "Monitor arm"]
HEADER = ["Description", "Qty", "Unit price", "Amount"]
LINE_FIELDS = ["description", "quantity", "unit_price", "amount"]


class Line(BaseModel):
    description: str
    quantity: int
    unit_price: Decimal
    amount: Decimal


class Invoice(BaseModel):
    number: str
    issued: date
    lines: list[Line]
    total: Decimal


class TextReadingModel:
    """Knows only the text in the request, so a value that the loader loses is missing from the output."""

    def complete(self, request):
        text = request.messages[0].text
        rows = re.findall(r"([^\n\f|]+) \| (\d+) \| ([\d,.]+) \| ([\d,.]+)", text)
        lines = [dict(zip(LINE_FIELDS, (cell.replace(",", "") for cell in row), strict=True)) for row in rows]
        number, issued, total = (
            re.search(rf"{label}: (\S+)", text)[1] for label in ("Invoice", "Issued", "Total")
        )
        value = {"number": number, "issued": issued, "lines": lines, "total": total.replace(",", "")}
        return Reply(json.dumps(value), "complete")


def create_pages(number, rng):
    """Rows of cells, 15 items to a page. Few distinct values make equal cells and equal lines common."""
    items = []
    for _ in range(rng.randint(1, 40)):
        quantity, price = (
            rng.choice([1, 1, 2, 4, 12]),
            Decimal(rng.choice(["2.00", "4.00", "12.50", "349.99"])),
        )
        items.append([rng.choice(PRODUCTS), str(quantity), str(price), f"{quantity * price:,}"])
    pages = [[HEADER, *rows] for rows in batched(items, 15, strict=False)]
    pages[0][:0] = [[f"Invoice: INV-{1000 + number}"], [f"Issued: 2026-03-{number + 1:02}"]]
    pages[-1].append([f"Total: {sum(Decimal(item[3].replace(',', '')) for item in items):,}"])
    return pages


def render_pdf(pages, by_column=False):
    return create_pdf(*(partial(draw_table, rows=rows, by_column=by_column) for rows in pages))


RENDERERS = [
    ("pdf", render_pdf),
    ("pdf", partial(render_pdf, by_column=True)),
    ("docx", lambda pages: create_docx(*pages)),
    ("html", lambda pages: create_html(*pages)),
    ("eml", lambda pages: bytes(create_email(attachments=[("invoice.pdf", render_pdf(pages))]))),
    ("txt", lambda pages: "\f".join("\n".join(map(" | ".join, rows)) for rows in pages).encode()),
]


def iter_expected_rows(pages, is_attachment):
    """Yield the text, page and line of each field, for each item. An attachment's title is its first line."""
    located = [
        (cells, page + is_attachment, line + 2 * (is_attachment and page == 1))
        for page, rows in enumerate(pages, 1)
        for line, cells in enumerate(rows, 1)
    ]
    scalars = [(cells[0].partition(": ")[2], *location) for cells, *location in located if len(cells) == 1]
    for cells, *location in located:
        if len(cells) > 1 and cells != HEADER:
            values = [*scalars, *((cell, *location) for cell in cells)]
            yield dict(zip(["number", "issued", "total", *LINE_FIELDS], values, strict=True))


def test_every_value_is_exact_and_points_to_its_page_and_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "truecast.cli.batch.Extractor", lambda schema, **_: Extractor(schema, TextReadingModel())
    )
    (tmp_path / "invoice.json").write_text(json.dumps(Invoice.model_json_schema()))
    (directory := tmp_path / "invoices").mkdir()
    rng, expected_rows = random.Random(0), []
    for number in range(30):
        suffix, render = RENDERERS[number % len(RENDERERS)]
        (directory / f"{number:02}.{suffix}").write_bytes(render(pages := create_pages(number, rng)))
        expected_rows += iter_expected_rows(pages, suffix == "eml")

    command = "batch invoices --schema invoice.json --out books.sqlite --explode lines --evidence"
    outcome = CliRunner().invoke(main, command.split())
    assert outcome.exit_code == 0, outcome.stderr
    with closing(sqlite3.connect("books.sqlite")) as connection:
        connection.row_factory = sqlite3.Row
        rows = connection.execute("SELECT * FROM extractions").fetchall()

    texts = {path.name: load_document(path).text for path in directory.iterdir()}
    for row, expected in zip(rows, expected_rows, strict=True):
        for name, (text, page, line) in expected.items():
            assert (str(row[name]), row[f"{name}_page"], row[f"{name}_line"]) == (
                text.replace(",", ""),
                page,
                line,
            )
            assert texts[row["id"]][row[f"{name}_start"] : row[f"{name}_end"]] == text
