"""The options of the subcommands that extract many rows."""

import click

from truecast.batch.job import DEFAULT_BATCH_OPTIONS
from truecast.cli.options import combine_options, encoding_option

reader_options = combine_options(
    click.option("--column", default="text", show_default=True, help="The column of source texts."),
    click.option("--id-column", help="The column of row ids.  [default: id, or else the row number]"),
    click.option("--sheet", help="The worksheet, if several have the column."),
    encoding_option,
)
request_rate_options = combine_options(
    click.option(
        "--concurrency",
        default=DEFAULT_BATCH_OPTIONS["concurrency"],
        show_default=True,
        help="The maximum number of concurrent requests.",
    ),
    click.option("--calls-per-minute", type=float, help="The maximum request rate."),
)
