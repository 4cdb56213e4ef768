"""Finds the columns that may say which prompt a response answers, by what they hold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from study.files.header import folded, name_words
from study.files.table import DataTable
from study.metrics.scale import Floats

PROMPT_WORD = re.compile("prompt|item|question|q|task|topic|essayset|exercise|assignment")
USUAL_NAME = re.compile(f"({PROMPT_WORD.pattern})(id|name|no|number|code)?")
# Scores differ between the groups that these make too, so their contents cannot rule them out.
OF_WRITER = {
    *("school", "class", "teacher", "district", "country", "gender", "sex", "race", "ethnicity"),
    *("ell", "ses", "l1", "language", "age", "grade", "status", "disadvantaged", "disability"),
    "proficiency",
}
OF_RESPONSE = {"length", "words", "sentences", "characters", "feedback", "comment"}
FEWEST_TO_A_PROMPT = 3  # In the median group.
SMALLEST_SHARE, LARGEST_P = 0.03, 0.001
# Groups differ in their words if these remove half of the errors in guessing the group.
ERRORS_REMOVED = 0.5
MOST_TEXTS, MOST_CHARACTERS, MOST_GROUPS = 3000, 400, 300


@dataclass(frozen=True)
class PromptCandidate:
    column: str
    n_prompts: int
    share: float  # Of the scores' variance between its groups (ε²); 0 if it may be chance.
    named: bool = False
    worded: bool = False  # Its groups can be told apart by the words of their responses.


def prompt_candidates(
    table: DataTable, scores: Floats, columns: Iterable[str], texts: np.ndarray | None = None
) -> list[PromptCandidate]:
    """Those of `columns` that split responses into groups whose scores differ, the likeliest first.

    `table` has a row for each response. A column with a usual name needs no such difference, nor
    does one whose groups differ in their `texts`.
    """
    found = []
    for name in columns:
        if table.column(name).faults is not None or _names_attribute(name):
            continue
        groups, labels = pd.factorize(table.labels(name), sort=True)
        sizes = np.bincount(groups)
        named = bool(USUAL_NAME.fullmatch(re.sub(r"[\W_]", "", name.casefold())))
        if len(labels) < 2 or np.median(sizes) < (2 if named else FEWEST_TO_A_PROMPT):
            continue
        share = _share_between(scores, groups)
        if not named and _measures_score(scores, groups, labels):
            continue
        worded = texts is not None and _guessed(groups, texts) > ERRORS_REMOVED
        if named or worded or share >= SMALLEST_SHARE:
            found.append(PromptCandidate(name, len(labels), share, named, worded))
    return sorted(
        found, key=lambda each: (not each.named, not each.worded, -each.share, each.column)
    )


def _names_attribute(name: str) -> bool:
    words = set(name_words(name))
    return bool(words & (OF_WRITER | OF_RESPONSE)) and not any(map(PROMPT_WORD.fullmatch, words))


def _group_means(scores: Floats, groups: np.ndarray) -> Floats:
    return (np.bincount(groups, scores) / np.bincount(groups))[groups]


def _share_between(scores: Floats, groups: np.ndarray) -> float:
    n, k = len(scores), groups.max() + 1
    total, within = scores.var(), np.mean((scores - _group_means(scores, groups)) ** 2)
    if total == 0:
        return 0
    statistic = (total - within) / (k - 1) * (n - k) / max(within, 1e-12)
    if fdtrc(k - 1, n - k, statistic) > LARGEST_P:
        return 0
    return float(1 - within / total * (n - 1) / (n - k))


def _measures_score(scores: Floats, groups: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a column is a band of scores, another rating, or a measure such as length."""
    points = np.unique(scores)
    evenly_spaced = len(points) > 1 and np.ptp(np.diff(points)) < 1e-9
    if evenly_spaced and len(np.unique(np.column_stack([scores, groups]), axis=0)) == len(points):
        return True
    values = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)[groups]
    given = np.isfinite(values)
    sizes, n_values = np.bincount(groups), len(np.unique(values[given]))
    if n_values < min(3, len(points)):  # Two numbered prompts always differ in one direction.
        return False
    if np.mean(sizes == 1) > 0.1 and np.sum(sizes == 1) > 2:  # The tail of a count.
        return True
    pairs = pd.DataFrame({"value": values, "mean": _group_means(scores, groups)})[given]
    if abs(pairs.corr("spearman").iloc[0, 1]) < 0.7:
        return False
    # Numbered prompts can rise in difficulty too, but they are of like sizes and off the scale.
    return bool(np.isin(values[given], points).all() or sizes.max() > 3 * sizes.min())


def _guessed(codes: np.ndarray, texts: np.ndarray) -> float:
    """How much better than chance the group is told from the words, by leave-one-out centroids."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    rows = pd.DataFrame({"text": texts, "code": codes})
    rows = rows[rows.code.between(0, MOST_GROUPS) & (rows.text != "")].drop_duplicates()
    rows = rows.iloc[np.argsort(pd.util.hash_pandas_object(rows, index=False))[:MOST_TEXTS]]
    tokens = [_tokens(text[:MOST_CHARACTERS]) for text in rows.text]
    if rows.code.nunique() < 2 or not any(tokens):
        return 0
    words = normalize(TfidfVectorizer(analyzer=list, binary=True).fit_transform(tokens))
    members = pd.get_dummies(rows.code).to_numpy(dtype=float)
    sums = words.T @ members
    others = words @ sums - members
    lengths = np.sum(sums**2, axis=0) - members * (2 * others + 1)
    guesses = np.argmax(others / np.sqrt(np.maximum(lengths, 1e-9)), axis=1)
    right = members[np.arange(len(rows)), guesses] @ (members / members.sum(axis=0))
    chance = 1 / members.shape[1]
    return float((right.mean() - chance) / (1 - chance))


def _tokens(text: str) -> list[str]:
    """Words, and the single characters of scripts that have no spaces."""
    return re.findall(
        r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+", text.lower()
    )


def unnamed_columns(table: DataTable, named: Iterable[object]) -> list[str]:
    """Those that have no role. A heading that occurs twice names no one column."""
    header, taken = table.header, {folded(str(name)) for name in named}
    return [
        name for name in header if name and header.count(name) == 1 and folded(name) not in taken
    ]
