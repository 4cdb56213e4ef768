"""The values of a formula's variables: factors, and numbers made by the listed functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from study.errors import StudyError, listed, require_known, suggestion
from study.files.labels import as_label
from study.files.table import read_table
from study.stats.columns import as_r_sorts, typed_columns
from study.stats.formula import FACTOR_MAKERS, Formula, constants, without_factor
from study.stats.syntax import Call, Name, Node, Number, Operation, columns_in

Reference = str | Mapping[str, Any]
"""'first', 'last', or a mapping from factors to one of those words or to a level."""

HIGHEST_DEGREE = 20
_OPERATORS: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray
    levels: tuple[str, ...]
    reference: int = 0


Values = dict[Node, Factor | np.ndarray]
"""A numeric variable is a matrix with a row per observation; only poly() has several columns."""


def level_name(value: object) -> str:
    """A level as R prints it: 400 and TRUE, not 400.0 and True."""
    if isinstance(value, str):
        return as_label(value)
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else repr(float(value))
    return str(value)


def as_factor(column: pd.Series) -> Factor:
    """The levels that occur: in a categorical's own order, otherwise sorted."""
    if isinstance(cells := column.array, pd.Categorical):  # Its codes are in order already.
        used = np.bincount(cells.codes.astype(int) + 1, minlength=len(cells.categories) + 1)[1:] > 0
        codes = np.append(used.cumsum() - 1, -1)[cells.codes]
        uniques = np.asarray(cells.categories, object)[used]
    else:
        codes, uniques = pd.factorize(column, sort=True)
    if pd.api.types.is_integer_dtype(uniques):  # Ids can be many, and no two share a name.
        return Factor(codes, tuple(map(str, uniques.tolist())))
    names = [level_name(value) for value in np.asarray(uniques, object)]
    levels = list(dict.fromkeys(names))
    if pd.api.types.infer_dtype(column) == "string":
        levels.sort(key=as_r_sorts)
    return Factor(codes if levels == names else recode(codes, names, levels), tuple(levels))


def recode(codes: np.ndarray, old: Any, new: Any) -> np.ndarray:
    """Codes into `old` as codes into `new`; -1 where `new` lacks the level."""
    position = {level: index for index, level in enumerate(new)}
    return np.array([position.get(level, -1) for level in old] + [-1])[codes]


def require_columns(frame: pd.DataFrame, names: list[str]) -> None:
    require_known(names, frame.columns, "The data have no column '{}'.")
    if twice := [name for name in names if isinstance(frame[name], pd.DataFrame)]:
        raise StudyError(f"The data have several columns named '{twice[0]}'.", "Rename one.")


def _holds_numbers(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column)
    return kind in ("floating", "integer", "mixed-integer-float", "decimal", "empty")


def row_name(frame: pd.DataFrame, position: int) -> str:
    return f"{frame.index.name or 'row'} {frame.index[position]}"


class Evaluator:
    """Computes variables, and remembers what scale() and poly() learnt from the first data."""

    def __init__(self) -> None:
        self._learnt: dict[Call, Callable[[np.ndarray], np.ndarray]] = {}

    def variable(self, node: Node, frame: pd.DataFrame, rows: np.ndarray) -> Factor | np.ndarray:
        """As in R, functions see the whole frame before `rows` are selected."""
        inner = without_factor(node)
        forced = inner is not node
        if isinstance(inner, Name):
            column = frame[inner.text]
            if column.dtype.kind in "mM" and not forced:
                remedy = f"Convert it to numbers, such as days, or write factor({node})."
                raise StudyError(f"'{node}' holds dates or times.", remedy)
            if forced or not _holds_numbers(column):
                return as_factor(column.take(rows) if len(rows) < len(column) else column)
        values = self.finite(inner, frame, rows)
        return as_factor(pd.Series(values[:, 0])) if forced or values.dtype == bool else values

    def grouping(self, node: Node, frame: pd.DataFrame, rows: np.ndarray) -> Factor:
        factor = self.variable(Call("factor", (without_factor(node),)), frame, rows)
        assert isinstance(factor, Factor)
        return factor

    def finite(self, node: Node, frame: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            values = self._numbers(node, frame)[rows]
        wrong = rows[~np.isfinite(values).all(axis=1)]
        if len(wrong):
            read = [f"{c} is {level_name(frame[c].iloc[wrong[0]])}" for c in columns_in(node)]
            raise StudyError(
                f"'{node}' is not a finite number in {len(wrong):,} of the rows; the first is "
                f"{row_name(frame, wrong[0])}, where {listed(read)}.",
                "Correct or remove those rows, or change the formula.",
            )
        return values

    def _numbers(self, node: Node, frame: pd.DataFrame) -> np.ndarray:
        match node:
            case Number(value):
                return np.full((len(frame), 1), value)
            case Name(text):
                return _numeric_column(frame, text)[:, None]
            case Operation("(", (inner,)) | Call("I", (inner,)):
                return self._numbers(inner, frame)
            case Operation(symbol, arguments):
                operands = [self._numbers(each, frame).astype(float) for each in arguments]
                return _OPERATORS[symbol](*(operands if len(operands) == 2 else [0, *operands]))
        assert isinstance(node, Call)
        if node.function in FACTOR_MAKERS:
            raise StudyError(f"'{node}' is a factor, and a number is needed in its place.")
        x = self._numbers(node.arguments[0], frame).astype(float)
        if node not in self._learnt:
            self._learnt[node] = _learn(node, x[np.isfinite(x)])
        return self._learnt[node](x)


def _numeric_column(frame: pd.DataFrame, name: str) -> np.ndarray:
    column = frame[name]
    if _holds_numbers(column) or pd.api.types.is_bool_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return read_table(frame[[name]]).numbers(name)


def _learn(call: Call, x: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    given = constants(call)
    if call.function == "scale":
        centre = x.mean() if given["center"] else 0.0
        spread = np.sqrt(np.sum((x - centre) ** 2) / (len(x) - 1)) if given["scale"] else 1.0
        return lambda new: (new - centre) / spread
    if call.function == "poly":
        return _polynomials(call, x, given["degree"], bool(given["raw"]))
    if call.function == "log":
        return lambda new: np.log(new) / np.log(given["base"])
    return getattr(np, call.function)


def _polynomials(
    call: Call, x: np.ndarray, degree: float, raw: bool
) -> Callable[[np.ndarray], np.ndarray]:
    highest = min(len(np.unique(x)) - 1, HIGHEST_DEGREE)
    if degree not in range(1, highest + 1):
        raise StudyError(f"The degree in '{call}' must be a whole number from 1 to {highest}.")
    powers = np.arange(int(degree) + 1)
    if raw:
        return lambda new: new ** powers[1:]
    centre, spread = x.mean(), x.std()
    triangle = np.linalg.qr(((x[:, None] - centre) / spread) ** powers, mode="r")
    weights = (np.linalg.inv(triangle) * np.sign(np.diag(triangle)))[:, 1:]
    return lambda new: ((new - centre) / spread) ** powers @ weights


@dataclass(frozen=True)
class ModelFrame:
    """The complete rows of the data, with every variable of a formula worked out."""

    data: pd.DataFrame
    missing: dict[str, int]
    n_dropped: int
    response: np.ndarray
    values: Values
    groups: dict[Node, Factor]
    evaluator: Evaluator
    response_levels: tuple[str, ...] = ()
    """The labels of a response that is not numeric; `response` then holds their codes."""
    notes: Sequence[str] = ()
    """Of labels that may have been meant otherwise."""

    @property
    def factors(self) -> dict[Node, Factor]:
        return {node: value for node, value in self.values.items() if isinstance(value, Factor)}

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each row's place when rows are sorted by content. Random draws are dealt out by it."""
        keys = [pd.factorize(column, sort=True)[0] for _, column in self.data.items()]
        return np.argsort(np.lexsort(keys))

    def of(self, rows: np.ndarray) -> "ModelFrame":
        """Some rows, with the coding of all. Only groups lose the levels that have no row left."""
        values: Values = {
            node: replace(v, codes=v.codes[rows]) if isinstance(v, Factor) else v[rows]
            for node, v in self.values.items()
        }
        groups = {}
        for node, factor in self.groups.items():
            left, codes = np.unique(factor.codes[rows], return_inverse=True)
            groups[node] = Factor(codes, tuple(factor.levels[code] for code in left))
        data, response = self.data.iloc[rows], self.response[rows]
        return replace(self, data=data, response=response, values=values, groups=groups)

    def encode(self, variables: list[Node], frame: pd.DataFrame) -> Values:
        """Variables on new rows, with the levels, references and scaling of the fitted ones."""
        require_columns(frame, columns_in(*variables))
        rows = np.arange(len(frame))
        return {node: self._encode(node, frame, rows) for node in variables}

    def _encode(self, node: Node, frame: pd.DataFrame, rows: np.ndarray) -> Factor | np.ndarray:
        if node in self.factors:
            return self.recoded(node, self.evaluator.grouping(node, frame, rows))
        return self.evaluator.finite(node, frame, rows)

    def recoded(self, node: Node, found: Factor) -> Factor:
        fitted = self.factors[node]
        codes = recode(found.codes, found.levels, fitted.levels)
        if (codes < 0).any():
            level = (*found.levels, "")[found.codes[np.argmin(codes)]]
            cause = f"The model has no level '{level}' of '{node}'."
            raise StudyError(cause, suggestion(level, fitted.levels))
        return replace(fitted, codes=codes)


def model_frame(
    formula: Formula, frame: pd.DataFrame, reference: Reference, discrete: bool = False
) -> ModelFrame:
    """A `discrete` response may be labels, or two columns of counts."""
    names = formula.columns
    require_columns(frame, names)
    frame, notes = typed_columns(frame, formula)
    absent = {name: np.asarray(frame[name].array.isna()) for name in names}
    missing = {name: int(mask.sum()) for name, mask in absent.items() if mask.any()}
    rows = np.flatnonzero(~np.any(list(absent.values()), axis=0))
    if not len(rows):
        counts = listed(f"'{name}' in {count:,}" for name, count in missing.items())
        raise StudyError(
            "No row has a value in every column of the formula.",
            f"Of {len(frame):,} rows, values are missing for {counts}." if missing else "",
        )
    evaluator = Evaluator()
    response, levels = _response(formula, evaluator, frame, rows, discrete)
    values = {node: evaluator.variable(node, frame, rows) for node in formula.predictors}
    groups = {node: evaluator.grouping(node, frame, rows) for node in formula.groups}
    _refuse_single_levels(values)
    values = _with_references(values, reference)
    data = frame[names].iloc[rows] if missing else frame[names]
    n_dropped = len(frame) - len(rows)
    return ModelFrame(data, missing, n_dropped, response, values, groups, evaluator, levels, notes)


def _response(
    formula: Formula, evaluator: Evaluator, frame: pd.DataFrame, rows: np.ndarray, discrete: bool
) -> tuple[np.ndarray, tuple[str, ...]]:
    if len(formula.responses) == 2:
        if not discrete:
            cause = f"A linear model cannot have the counts '{formula.response}' as its response."
            raise StudyError(cause, "Fit them with the binomial family.")
        counts = [evaluator.finite(node, frame, rows)[:, 0] for node in formula.responses]
        return np.column_stack(counts).astype(float), ()
    read = evaluator.variable if discrete else evaluator.finite
    response = read(formula.response, frame, rows)
    if isinstance(response, Factor):
        return response.codes, response.levels
    if response.shape[1] > 1:
        raise StudyError(f"The response '{formula.response}' must be a single column.")
    return response[:, 0].astype(float), ()


def _refuse_single_levels(values: Values) -> None:
    for node, value in values.items():
        if isinstance(value, Factor) and len(value.levels) == 1:
            raise StudyError(
                f"'{node}' has only one level, '{value.levels[0]}', in the {len(value.codes):,} "
                "rows used, so its effect cannot be estimated.",
                f"Remove '{node}' from the formula, or add data with another level.",
            )


def find_variable(name: str, variables: Any, kind: str) -> Node:
    """The variable that a user means: `factor(size)` also answers to `size`."""
    for spell in (lambda node: [str(node)], columns_in):
        for node in variables:
            if spell(node) == [name]:
                return node
    remedy = suggestion(name, variables) if variables else f"The model has no {kind}."
    raise StudyError(f"'{name}' is not a {kind} of the model.", remedy)


def _with_references(values: Values, reference: Reference) -> Values:
    factors = {node: value for node, value in values.items() if isinstance(value, Factor)}
    if not isinstance(reference, str):
        chosen = {find_variable(name, factors, "factor"): reference[name] for name in reference}
    elif reference in ("first", "last"):
        index = 0 if reference == "first" else -1
        chosen = {node: factor.levels[index] for node, factor in factors.items()}
    else:
        raise StudyError(
            f"The reference '{reference}' is neither 'first' nor 'last'.",
            "To name a level, name its factor too, as in {dataset: Other}.",
        )
    result = dict(values)
    for node, level in chosen.items():
        levels = factors[node].levels
        positions = {"first": 0, "last": len(levels) - 1} | {v: i for i, v in enumerate(levels)}
        if level_name(level) not in positions:
            raise StudyError(f"'{node}' has no level '{level}'.", suggestion(level, levels))
        result[node] = replace(factors[node], reference=positions[level_name(level)])
    return result
