"""The click arguments and options that several subcommands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from truecast.cli.schema_loader import load_schema
from truecast.core.messages import Mode

FILE_PATH = click.Path(dir_okay=False, path_type=Path)


def combine_options[F: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


schema_option = click.option(
    "--schema",
    "-s",
    required=True,
    metavar="S",
    callback=lambda _, __, reference: load_schema(reference),
    help="A JSON Schema file, file.py:Class or module:Class.",
)
encoding_option = click.option(
    "--encoding",
    default="utf-8-sig",
    metavar="NAME",
    help="The input's encoding, such as cp949.  [default: UTF-8]",
)
today_option = click.option(
    "--today",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    callback=lambda _, __, timestamp: timestamp and timestamp.date(),
    help="The reference date for relative dates, as YYYY-MM-DD.",
)
parser_options = combine_options(
    click.option("--strict", is_flag=True, help="Disable repairs and coercion."),
    click.option("--locale", metavar="NAME", help="The locale of ambiguous numbers such as 1.234: de_DE."),
    click.option("--day-first/--month-first", default=None, help="The order of dates such as 03/04/2026."),
    click.option("--forbid-sensitive", is_flag=True, help="Reject card and resident-registration numbers."),
)
model_options = combine_options(
    click.option(
        "--model",
        "-m",
        default="local",
        envvar="TRUECAST_MODEL",
        show_default=True,
        show_envvar=True,
        help="local, local:REPO_OR_GGUF, openai:NAME, openai-chat:NAME, anthropic:NAME or gemini:NAME.",
    ),
    click.option(
        "--mode",
        type=click.Choice(["auto", *get_args(Mode.__value__)]),
        default="auto",
        show_default=True,
        help="The structured output mode. auto selects the strongest one that the model supports.",
    ),
    click.option(
        "--retries",
        type=click.IntRange(0),
        default=2,
        show_default=True,
        help="Retries after an invalid reply.",
    ),
    click.option(
        "--verify",
        type=click.Choice(["auto", "strict", "off"]),
        default="auto",
        show_default=True,
        help="Verify each value against the source. strict adds an independent second reading.",
    ),
    click.option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        help="Reject a row that has a value below this confidence.  [default: the model's threshold]",
    ),
    click.option("--system", default="", metavar="TEXT", help="A system prompt."),
    click.option("--max-tokens", type=click.IntRange(1), help="The maximum output tokens of each reply."),
    click.option(
        "--fallback", "fallbacks", multiple=True, metavar="MODEL", help="A fallback model. Repeatable."
    ),
    parser_options,
)
