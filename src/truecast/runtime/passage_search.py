"""BM25 ranking of passages, with SQLite's full-text search."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing

_MAX_QUERY_WORDS = 64
_MAX_RESULTS = 200


def rank_passages(passages: Sequence[str], queries: Sequence[Sequence[str]]) -> list[list[int]]:
    """For each query, a sequence of alphanumeric words: the indexes of the matching passages, best first."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE VIRTUAL TABLE passages USING fts5(text, tokenize='porter unicode61')")
        connection.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", enumerate(passages))
        statement = f"SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT {_MAX_RESULTS}"
        return [
            [index for (index,) in connection.execute(statement, [_format_query(words)])] if words else []
            for words in queries
        ]


def _format_query(words: Sequence[str]) -> str:
    """A Korean word takes particles, so its first two syllables are matched as a prefix."""
    terms = (
        f'"{word[:2]}"*' if "가" <= word[0] <= "힣" else f'"{word}"' for word in words[:_MAX_QUERY_WORDS]
    )
    return " OR ".join(dict.fromkeys(terms))
