import contextlib

import numpy as np
import pytest

import study
from study.errors import StudyError
from study.stats.formula import label, parse_formula


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a * b", "(Intercept) a b a:b"),
        ("b:a + a", "(Intercept) a b:a"),
        ("a / b / c", "(Intercept) a a:b a:b:c"),
        ("(a + b) / c", "(Intercept) a b a:b:c"),
        ("a + b %in% a", "(Intercept) a a:b"),
        ("(a + b + c)^2 - a:c", "(Intercept) a b c a:b b:c"),
        ("a - 1", "a"),
        ("-1 + a", "a"),
        ("0 + a + 1", "(Intercept) a"),
        ("(1 | g)", "(Intercept)"),
        ("x.1 + I(-x**2) + log(`a|b`, base=2)", "(Intercept) x.1 I(-x^2) log(`a|b`, base = 2)"),
    ],
)
def test_fixed_terms(right, terms):
    assert " ".join(map(label, parse_formula(f"y ~ {right}").fixed)) == terms


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("(x | g)", ["(1 + x | g)"]),
        ("(1 + x || g)", ["(1 | g)", "(0 + x | g)"]),
        ("(x - 1 | g:h)", ["(0 + x | g:h)"]),
        ("(1 | g / h)", ["(1 | g)", "(1 | h:g)"]),
    ],
)
def test_random_terms(right, terms):
    assert list(map(str, parse_formula(f"y ~ {right}").random)) == terms


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + x", "no '~'"),
        ("y ~ x +", "its end where a column's name should be"),
        ("y ~ (x | g", "its end where '.' should be"),
        ("y ~ word count", "'count' where an operator"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y ~ np.log(x)", "cannot call 'np.log'"),
        ("y ~ I(print(x))", "cannot call 'print'"),
        ("y ~ I(x + 'text')", "where a column's name should be"),
        ("y ~ poly(x, z)", "does not take"),
        ("y ~ x + 1 | g", "in its own parentheses"),
        ("y ~ x^2", r"Write I\(x\^2\)"),
        ("y ~ 2 * x", r"inside I\(\)"),
        ("y ~ y + x", "both sides"),
        ("y ~ 0 + (1 | g)", "no fixed term"),
        ("y ~ " + "(" * 100 + "x" + ")" * 100, "levels deep"),
        ("y ~ " + " + ".join(["x"] * 500), "more than 400"),
        ("y ~ " + " * ".join("abcdefghijklmnopqrst"), "more than 512 terms"),
    ],
)
def test_mistakes_are_explained(formula, message):
    with pytest.raises(StudyError, match=message):
        parse_formula(formula)


def test_a_formula_sees_only_its_data(simulated):
    weight = np.ones(160)  # noqa: F841
    with pytest.raises(StudyError, match="no column 'weight'"):
        study.lmer("y ~ weight", simulated(1))


@pytest.mark.parametrize("operator", ["+", ":"])
def test_the_longest_formula_fits(simulated, operator):
    frame, many = simulated(1), operator.join(["x"] * 195)
    for right in (many, f"I({many.replace(':', '+')})"):
        assert len(study.lmer(f"y ~ {right}", frame).coefficients()) == 2


def random_expression(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["a", "b", "x", "x", "size", "g", "0", "1", "2", "`x`", ".", "$", ""])
    shape = rng.choice(
        ["{} + {}"] * 8
        + ["{} * {}", "{}:{}", "{} / {}", "{} - {}", "({})^2", "-{}", "({} | g)", "({} || h)"]
        + ["({} | {})", "log({})", "I({})", "I({} > {})", "scale({})", "poly({}, 2)", "factor({})"]
    )
    return shape.format(random_expression(rng, depth - 1), random_expression(rng, depth - 1))


@pytest.mark.filterwarnings("error")
def test_any_formula_gives_a_fit_or_a_message(simulated):
    rng, frame, fitted = np.random.default_rng(1), simulated(1, rows=70, n_g=6), 0
    for _ in range(500):
        formula = f"y ~ {random_expression(rng, rng.integers(1, 4))}"
        with contextlib.suppress(StudyError):
            model = study.lmer(formula, frame)
            assert parse_formula(model.formula.text) == model.formula
            assert "Fixed effects" in model.summary(type=rng.integers(2, 4))
            fitted += 1
    assert fitted > 80
