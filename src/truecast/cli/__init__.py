"""The `truecast` command. Subcommand NAME is `NAME_command` in the module `truecast.cli.NAME`."""

from importlib import import_module
from typing import Any

import click

# The summaries are here so that `--help` imports no subcommand.
_COMMAND_SUMMARIES = {
    "parse": "Parse and validate an existing model reply. No model call.",
    "extract": "Extract structured output from a text, a document or an image.",
    "batch": "Extract from every row of a file. Resumable.",
    "evaluate": "Score one or more configurations against labelled rows.",
    "report": "Summarize a batch, and write an HTML report.",
    "review": "Correct or reject the rows of a batch.",
    "replay": "Replay a batch's stored replies against a new schema. No model call.",
    "lint": "Find the parts of a schema that models get wrong, and suggest fixes.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_SUMMARIES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMAND_SUMMARIES.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMAND_SUMMARIES:
            return None
        module = import_module(f"truecast.cli.{cmd_name}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)
        except click.ClickException, click.exceptions.Exit, BrokenPipeError:
            raise
        except Exception as error:
            from truecast.cli.output import report_error

            ctx.exit(report_error(error))


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="truecast")
def main() -> None:
    """Turn LLM output into validated JSON: the value that the model really wrote, or a precise error.

    JSON goes to stdout and everything else to stderr. Exit status: 0 a value, 1 an invalid reply, 2 a usage
    error, 3 a provider error.
    """
