"""Each example runs and prints the expected output."""

import runpy
from pathlib import Path
from textwrap import dedent

import pytest

EXPECTED_OUTPUT = {
    "diagnosis": """
        without truecast: ['J18.9', 'R09.1']
        with truecast: ['J18.9', 'R09.1', 'I26.99']
        the last is an emergency""",
    "email_triage": """
        without truecast: team='billing' summary='카드4111-1111-1111-1111 중복 결제' is_urgent=False
        with truecast: team='billing' summary='카드 중복 결제' is_urgent=True""",
    "entities": """
        without truecast: ['Seoul']
        with truecast: ['Busan']
        ['HARBOR ROBOTICS', 'Alder Capital', 'Busan', '$12.5 million']""",
    "event_plan": """
        without truecast: Value error, the end may not precede the start
        with truecast: ends at 2027-01-01 01:00:00
        changed: [('end',)]""",
    "invoice": """
        without truecast: valid, with 2 of 3 lines
        with truecast: drift""",
    "order": """
        without truecast: ships on 2026-03-16
        with truecast: ships on 2026-03-09
        2 for 35000 KRW to 04107""",
}


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("examples/*.py")), ids=lambda path: path.stem
)
def test_example_prints_expected_output(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out.strip() == dedent(EXPECTED_OUTPUT[path.stem]).strip()
