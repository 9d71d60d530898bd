"""Numbers in sentences."""

from typing import SupportsInt


def count(how_many: SupportsInt, noun: str) -> str:
    """Such as '1 row' and '1,200 rows'."""
    return f"{int(how_many):,} {agreeing(how_many, noun, noun + 's')}"


def rounded_count(how_much: float, noun: str) -> str:
    """To three digits, such as '1 row' and '1.5 rows'."""
    rounded = f"{how_much:.3g}"
    return f"{rounded} {noun}" + "s" * (rounded != "1")


def agreeing(how_many: SupportsInt, one: str, several: str) -> str:
    return one if int(how_many) == 1 else several
