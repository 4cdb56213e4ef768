"""The order in which people expect labels."""

import re


def natural_order(label: str) -> tuple[str, str]:
    """A sort key that puts prompt 2 before prompt 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label), label
