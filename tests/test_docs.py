"""The manual's examples run, and its links resolve."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
FOR_EACH_PAGE = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@FOR_EACH_PAGE
def test_examples_run(page, tmp_path, monkeypatch):
    module = ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    for block in re.finditer(r"^(`{3,})python( no-run)?\n(.*?)^\1$", text, re.M | re.S):
        code = compile("\n" * text.count("\n", 0, block.start(3)) + block[3], page, "exec")
        if not block[2]:
            exec(code, vars(module))


@FOR_EACH_PAGE
def test_links_resolve(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target_path = page.parent / target if target else page
        assert target_path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
