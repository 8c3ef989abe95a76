from datetime import date

import pytest

from tests.support.documents import create_docx, create_email, create_image, create_pdf, draw_scan
from truecast import Media, ReplyError, load_document


def load_email(message):
    return load_document(bytes(message), name="a.eml")


def test_headers_and_body_are_decoded_and_the_date_is_the_senders():
    document = load_document(bytes(create_email("합계 12,000원")))
    assert document.pages[0].endswith("Subject: 청구서\n\n합계 12,000원\n")
    assert document.date == date(2026, 3, 3)


def test_korean_outlook_charset_and_invalid_date():
    header = b"Date: soon\r\nContent-Type: text/plain; charset=ks_c_5601-1987\r\n\r\n"
    document = load_email(header + "똠방각하".encode("cp949"))
    assert document.pages[0].endswith("똠방각하")
    assert document.date is None


def test_only_the_richest_alternative_is_read_and_a_logo_is_not_media():
    message = create_email("View this in a browser")
    message.add_alternative("<table><tr><td>Pen<td>2</table>", subtype="html")
    message.get_payload()[1].add_related(create_image(10), "image", "png", cid="<logo>")
    document = load_email(message)
    assert document.pages[0].endswith("청구서\n\nPen | 2\n\n\n[image]")
    assert not document.parts


def test_each_attachment_starts_a_page():
    message = create_email(
        attachments=[("a.pdf", create_pdf("One", "Two")), ("견적.docx", create_docx([["Three"]]))]
    )
    message.add_attachment(create_email("Four"))
    pages = [page.split() for page in load_email(message).pages]
    assert pages[1:4] == [["Attachment:", "a.pdf", "One"], ["Two"], ["Attachment:", "견적.docx", "Three"]]
    assert pages[4][-1] == "Four"


def test_scanned_attachment_and_photo_are_media():
    scan, photo = create_pdf("One", draw_scan), create_image(10)
    document = load_email(create_email(attachments=[("scan.pdf", scan), ("photo.png", photo)]))
    media = [part for part in document.parts if isinstance(part, Media)]
    assert media == [Media(scan, "application/pdf"), Media(photo, "image/png")]
    assert media[0].description == "a.eml, attachment scan.pdf (no text layer on page 2)"
    assert len(document.pages) == 4


@pytest.mark.parametrize(
    "attachment",
    [
        ("a.pdf", create_pdf("One", encrypt="secret")),
        ("a.bin", b"\0\1"),
        ("a.zip", b"PK\x03\x04"),
        ("a.txt", b""),
    ],
    ids=range(4),
)
def test_unreadable_attachment_is_an_error_that_names_it(attachment):
    with pytest.raises(ReplyError, match=f"cannot read a.eml, attachment {attachment[0]}: "):
        load_email(create_email(attachments=[attachment]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(create_email(attachments=[("a.txt", b"Total 1250" * 50)]))[:-200], "truncated"),
        (b"Content-Type: application/pkcs7-mime\n\nAAAA", "encrypted"),
        (b"Content-Transfer-Encoding: base64\n\nAA*AA", "damaged"),
        (b"Subject: A\n\n\xb0\xa1", "not utf-8 text"),
        (bytes(create_email(attachments=[("a.txt", b"A")] * 200)), "MIME parts"),
    ],
    ids=range(5),
)
def test_unreadable_email_is_an_error(content, cause):
    with pytest.raises(ReplyError, match=cause):
        load_email(content)
