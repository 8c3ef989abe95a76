"""Documents as the source of an extraction."""

import json
import sys
from datetime import date
from typing import Annotated

import pytest
from click.testing import CliRunner
from pydantic import BaseModel

from tests.support.documents import create_docx, create_email, create_image, create_pdf, draw_scan
from truecast import Extractor, Media, ProviderError, ReplyError, load_document
from truecast.cli import main
from truecast.fields import Grounded, RelativeDate
from truecast.testing import ScriptedModel

PDF = create_pdf("Cover", "Vendor: Acme Ltd")
ACME, INVENTED = {"vendor": "Acme Ltd"}, {"vendor": "Globex Inc"}


class Invoice(BaseModel):
    vendor: str


class GroundedInvoice(BaseModel):
    vendor: Annotated[str, Grounded()]


class Delivery(BaseModel):
    due: RelativeDate


def run_extraction(source, reply=ACME, schema=Invoice):
    model = ScriptedModel(reply, repeat=True)
    return Extractor(schema, model).run(source), model.requests


def test_path_is_sent_as_text_and_evidence_has_its_page(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(PDF)
    result, [request] = run_extraction(path)
    evidence, document = result.evidence["vendor",], load_document(str(path))
    assert request.messages[0].parts[:-1] == (document.text,)
    assert (evidence.page, document.text[evidence.start : evidence.end]) == (2, "Acme Ltd")


def test_evidence_in_a_one_page_document_has_its_page():
    assert run_extraction(load_document(create_pdf("Acme Ltd")))[0].evidence["vendor",].page == 1


def test_evidence_offsets_refer_to_the_text_of_a_document_with_media():
    attachments = [("scan.pdf", create_pdf(draw_scan)), ("a.pdf", PDF)]
    document = load_document(bytes(create_email(attachments=attachments)))
    evidence = run_extraction(document)[0].evidence["vendor",]
    assert (evidence.page, document.text[evidence.start : evidence.end]) == (4, "Acme Ltd")


def test_pdf_media_is_verified_against_a_text_layer_that_is_not_sent():
    result, [request] = run_extraction(Media(PDF, "application/pdf"), schema=GroundedInvoice)
    assert result.evidence["vendor",].page == 2
    assert request.messages[0].parts[:-1] == (Media(PDF, "application/pdf"),)
    assert "Acme" not in request.system
    assert run_extraction(Media(PDF, "application/pdf"), INVENTED)[0].error.kind == "unverified"


def test_value_may_be_on_a_scanned_page():
    result, _ = run_extraction(load_document(create_pdf("Cover", draw_scan)))
    assert result.ok
    assert result.evidence["vendor",].status == "unsupported"


def test_required_grounded_field_fails_without_a_request_for_a_source_without_text():
    class OptionalVendor(BaseModel):
        vendor: Annotated[str | None, Grounded()]

    scan = load_document(create_pdf(draw_scan))
    result, requests = run_extraction(scan, schema=GroundedInvoice)
    assert (result.error.kind, requests) == ("unverified", [])
    assert run_extraction(scan, {"vendor": None}, OptionalVendor)[1]


def test_damaged_file_fails_without_a_request(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(PDF[:500])
    result, requests = run_extraction(path)
    assert (result.error.kind, requests) == ("invalid", [])
    assert "a.pdf" in result.error.message


def test_email_date_is_the_default_reference_date():
    document = load_document(bytes(create_email("Deliver tomorrow.")))
    extractor = Extractor(Delivery, ScriptedModel({"due": "tomorrow"}, repeat=True))
    assert extractor.extract(document).due == date(2026, 3, 4)
    assert extractor.extract(document, today=date(2026, 5, 1)).due == date(2026, 5, 2)


def test_content_overrides_a_wrong_suffix():
    assert load_document(PDF, name="a.txt").pages[0] == "Cover\n"
    assert load_document(create_image(), name="a.jpg").parts[0].media_type == "image/png"
    assert load_document(b"<html>\r\n# Title", name="a.md").text == "<html>\n# Title"
    with pytest.raises(ReplyError, match="its format is not PDF"):
        load_document(rb"{\rtf1 Total 5}")


def test_without_the_extra_a_pdf_path_is_media_and_loading_names_the_extra(tmp_path, monkeypatch):
    (path := tmp_path / "a.pdf").write_bytes(PDF)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    monkeypatch.delitem(sys.modules, "truecast.documents.pdf", raising=False)
    assert run_extraction(path)[1][0].messages[0].parts[:-1] == (Media(PDF, "application/pdf"),)
    with pytest.raises(ProviderError, match="needs the 'documents' extra"):
        load_document(path)


def test_extract_command_loads_a_document_from_stdin(tmp_path, monkeypatch):
    model = ScriptedModel(ACME)
    monkeypatch.setattr("truecast.cli.extract.Extractor", lambda schema, **_: Extractor(schema, model))
    (schema_path := tmp_path / "schema.json").write_text(json.dumps(Invoice.model_json_schema()))
    content = create_docx([["Vendor", "Acme Ltd"]])
    outcome = CliRunner().invoke(main, ["extract", "--schema", str(schema_path)], input=content)
    assert json.loads(outcome.stdout) == ACME
    assert model.requests[0].messages[0].parts[0] == "Vendor | Acme Ltd\n\f"
