"""Run the benchmarks and print their tables as Markdown."""

import argparse
import os
import platform
import sys
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks import results_page

PACKAGES = """truecast pydantic instructor pydantic-ai-slim langextract langchain-core llama-index-core
    baml-py json-repair jsonmend fast-json-repair repairjson openai xllamacpp"""


def list_benchmarks() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [file.stem for file in files if "\ndef run_benchmark(" in file.read_text("utf-8")]


def describe_environment() -> str:
    descriptions = [f"Python {platform.python_version()}", f"{os.cpu_count()} {platform.machine()} cores"]
    for package in PACKAGES.split():
        try:
            descriptions.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            sys.exit(f"{package} is missing: see docs/benchmarks.md for the install command")
    return ", ".join(descriptions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("name", nargs="*", help=f"any of {', '.join(list_benchmarks())}; all by default")
    parser.add_argument("--write", action="store_true", help="also update docs/benchmarks.md and its chart")
    options = parser.parse_args()
    if unknown := set(options.name) - set(list_benchmarks()):
        parser.error(f"unknown benchmark: {min(unknown)}")
    os.environ.update(DO_NOT_TRACK="1", LANGSMITH_TRACING="false", BAML_LOG="off")
    print(describe_environment(), end="\n\n")
    for name in options.name or list_benchmarks():
        for table in import_module(f"benchmarks.{name}").run_benchmark():
            print(table, flush=True)
            if options.write:
                results_page.write_table(table)
    if options.write:
        results_page.write_environment(describe_environment())
        results_page.draw_chart()
