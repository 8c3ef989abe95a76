"""Detection rate and false positive rate for sensitive numbers, and the CPU time of redaction."""

import json
import random
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta

from stdnum import ean, luhn
from stdnum.kr import rrn

from benchmarks.measurement import Table, measure_cpu_seconds
from truecast.redaction import find_sensitive, redact

SAMPLES = 10_000
rng = random.Random()


def random_digits(count: int) -> str:
    return f"{rng.randrange(10**count):0{count}}"


def random_datetime(first_year: int = 2021, last_year: int = 2027) -> datetime:
    return datetime(first_year, 1, 1) + timedelta(days=rng.uniform(0, 365 * (last_year - first_year + 1)))


def random_barcode(prefix: str, length: int) -> str:
    body = prefix + random_digits(length - 1 - len(prefix))
    return body + ean.calc_check_digit(body)


def random_luhn_number(prefix: str, length: int) -> str:
    body = prefix + random_digits(length - 1 - len(prefix))
    return body + luhn.calc_check_digit(body)


def random_card_number(separator: str) -> str:
    number = random_luhn_number(
        rng.choice(["4", "51", "55", str(rng.randint(2221, 2720)), "356", "62", "94"]), 16
    )
    return separator.join(number[start : start + 4] for start in range(0, 16, 4))


def random_resident_number(separator: str, first_year: int, last_year: int, *, has_check_digit: bool) -> str:
    birth_date = random_datetime(first_year, last_year)
    body = f"{birth_date:%y%m%d}{rng.choice('12' if birth_date.year < 2000 else '34')}{random_digits(5)}"
    return (
        body[:6]
        + separator
        + body[6:]
        + (rrn.calc_check_digit(body) if has_check_digit else random_digits(1))
    )


# Each kind of number, its usual key, and its generator.
NumberKinds = list[tuple[str, str, Callable[[], str]]]
SENSITIVE: NumberKinds = [
    ("Card, in groups", "card", lambda: random_card_number("-")),
    ("Card, no separators", "card", lambda: random_card_number("")),
    (
        "Registration number with a hyphen",
        "rrn",
        lambda: random_resident_number("-", 1930, 2019, has_check_digit=True),
    ),
    ("The same, no separators", "rrn", lambda: random_resident_number("", 1930, 2019, has_check_digit=True)),
    (
        "No check digit, with a hyphen",
        "rrn",
        lambda: random_resident_number("-", 1930, 2027, has_check_digit=False),
    ),
    (
        "No check digit, no separators, born since 2021",
        "rrn",
        lambda: random_resident_number("", 2021, 2027, has_check_digit=False),
    ),
    (
        "No check digit, no separators, reissued",
        "rrn",
        lambda: random_resident_number("", 1930, 2019, has_check_digit=False),
    ),
]
ORDINARY: NumberKinds = [
    ("Korean barcode (880…)", "barcode", lambda: random_barcode("880", 13)),
    ("Any EAN-13", "barcode", lambda: random_barcode("", 13)),
    ("GTIN-14", "gtin", lambda: random_barcode("", 14)),
    (
        "Phone number",
        "phone",
        lambda: f"{rng.choice(['010', '+82-10', '0082 10'])}-{random_digits(4)}-{random_digits(4)}",
    ),
    (
        "Order number, YYYYMMDD and 8 digits",
        "order_id",
        lambda: f"{random_datetime():%Y%m%d}{random_digits(8)}",
    ),
    ("Order number, YYYYMMDD-7 digits", "order_id", lambda: f"{random_datetime():%Y%m%d}-{random_digits(7)}"),
    (
        "Order number, 3-7-7 digits",
        "order_id",
        lambda: f"{random_digits(3)}-{random_digits(7)}-{random_digits(7)}",
    ),
    (
        "Order number, YYMMDD and 7 digits",
        "order_id",
        lambda: f"{random_datetime():%y%m%d}{random_digits(7)}",
    ),
    ("Order number, 13 random digits", "order_id", lambda: random_digits(13)),
    ("Order number, 16 random digits", "order_id", lambda: random_digits(16)),
    (
        "Bank account, 6-2-6 digits",
        "account",
        lambda: f"{random_digits(6)}-{random_digits(2)}-{random_digits(6)}",
    ),
    (
        "Bank account, 13 digits no separators",
        "account",
        lambda: rng.choice(["1002", "3333"]) + random_digits(9),
    ),
    (
        "Corporate registration number",
        "법인등록번호",
        lambda: f"{rng.choice(['110111', '131111', '180111'])}-{random_digits(7)}",
    ),
    ("Time in milliseconds", "created_at", lambda: f"{random_datetime().timestamp() * 1000:.0f}"),
    ("IMEI", "imei", lambda: random_luhn_number(rng.choice(["35", "86", "01"]), 15)),
    ("UUID", "id", lambda: str(uuid.UUID(int=rng.getrandbits(128), version=4))),
]


def measure_rates(kinds: NumberKinds, samples: int = SAMPLES) -> list[tuple[str, float, float, float]]:
    """Return the percentage of each kind that is rejected alone, rejected under its key, and masked."""
    rng.seed(0)
    rows = []
    for name, key, generate in kinds:
        numbers = [generate() for _ in range(samples)]
        rejected_alone = sum(find_sensitive(number) is not None for number in numbers)
        rejected_with_key = sum(find_sensitive(number, key) is not None for number in numbers)
        masked = sum(redact(number) != number for number in numbers)
        rows.append(
            (name, 100 * rejected_alone / samples, 100 * rejected_with_key / samples, 100 * masked / samples)
        )
    return rows


def run_benchmark() -> list[Table]:
    columns = ["Number", "Rejected alone, %", "Rejected under its usual key, %", "Masked, %"]
    method = f"{SAMPLES:,} seeded random numbers of each kind."
    reply = json.dumps(
        [{"품목": "전기 자전거", "qty": n, "due": "2026-03-04"} for n in range(2000)], ensure_ascii=False
    )
    texts = {
        "A reply with no long number": reply[:100_000],
        "The same with one card number": reply[:100_000] + random_card_number(" "),
        "Nothing but card numbers": " ".join(random_card_number(" ") for _ in range(5000)),
    }
    seconds = measure_cpu_seconds(
        {name: lambda text=text: redact(text) for name, text in texts.items()}, rounds=3
    )
    return [
        Table("Sensitive numbers detected", method, columns, measure_rates(SENSITIVE)),
        Table("False positives", method, columns, measure_rates(ORDINARY)),
        Table(
            "Redaction",
            "CPU time to redact 100,000 characters.",
            ["Text", "ms"],
            [(name, 1000 * elapsed) for name, elapsed in seconds.items()],
        ),
    ]
