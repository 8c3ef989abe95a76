from base64 import b64encode

import pytest

from tests.support.documents import create_image
from truecast import Media, ReplyError, load_document


def read_text(markup, encoding="utf-8"):
    return load_document(markup.encode(encoding), name="a.html").text.removesuffix("\f")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<h1>Caf&eacute;  &amp;\n Co</h1>1<b>,2</b>00&nbsp;won<br>Due", "Café & Co\n1,200 won\nDue\n"),
        ("<table><tr><td>Pen<td><td><p>2</p><p>boxes</p></table>", "Pen |  | 2 boxes\n"),
        ("<table><tr><td rowspan=2>A<td>1<td>2<tr><td colspan=2>3</table>", "A | 1 | 2\n| 3 |\n"),
        (
            "<table><tr><td>Logo<td><table><tr><td>A<td>1<tr><td>B<td>2</table></table>",
            "Logo\nA | 1\nB | 2\n",
        ),
        ("<pre>A  1\nB  2</pre>", "A  1\nB  2\n"),
        ("<span>2</span><span>15.00</span> 45<sup>1</sup>", "2 15.00 45 1\n"),
        ("<p style='display:flex'><span>Pen</span><span>2</span></p>", "Pen  2\n"),
        ("<s>120</s>99", "~~120~~ 99\n"),
        ("<input value=Acme><select><option>A<option selected>B</select>", "Acme  B\n"),
        ("<p>One<p style='page-break-before: always'>Two", "One\n\fTwo\n"),
        ("<img src='logo.png' alt=Acme>", "[image] Acme\n"),
        ("<div style='font-size:0'><p style='font-size:12px'>One</div>", "One\n"),
        ("<style>p {display:none} p {display:block}</style><p>One", "One\n"),
        ("<style>@media print { p {display:none} } p:unknown {display:none}</style><p>One", "One\n"),
    ],
)
def test_markup_becomes_lines(markup, expected):
    assert read_text(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<script>total = 999</script>",
        "<style>p::after { content: '999' }</style>",
        "<!-- 999 -->",
        "<template>999</template>",
        "<p hidden>999</p>",
        "<input type=hidden value=999>",
        "<p style='color:red; DISPLAY : none'><b>999</b></p>",
        "<p style='opacity:0'>999</p>",
        "<p style='font-size:0px'>999</p>",
        "<p style='position:absolute;left:-9999px'>999</p>",
        "<style>/* } */ .a, div > .b { visibility: hidden }</style><div><p class=b>999</p></div>",
        "<table><tr style='display:none'><td>999<td>1</table>",
    ],
)
def test_hidden_text_is_not_source_text(markup):
    assert read_text(f"<p style='opacity:0.5'>Total 5</p>{markup}") == "Total 5\n"


def test_declared_charset_is_used():
    assert read_text("<meta charset=euc-kr><p>똠방각하", "cp949") == "똠방각하\n"


def test_large_embedded_image_is_media():
    markup = f"<html>Receipt<img src='data:image/png;base64,{b64encode(create_image()).decode()}'>"
    expected = ("Receipt [attached image]\n", Media(create_image(), "image/png"))
    assert load_document(markup.encode()).parts == expected


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        ("<script>render()</script><img src=scan.png>", "no text"),
        ("<span>" * 2000, "nested too deeply"),
        ("<div>" * 100_000, "nested too deeply"),
        ("<meta charset=x-none>A", "unknown encoding"),
    ],
    ids=range(4),
)
def test_unreadable_page_is_an_error_that_names_it(markup, cause):
    with pytest.raises(ReplyError, match=rf"cannot read a\.html: .*{cause}"):
        read_text(markup)
