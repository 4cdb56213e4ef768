import study


def test_unused_columns_may_share_a_heading(tmp_path):
    rows = [f"{n},{n % 3},{(n + n // 7) % 3},x{n % 2},y" for n in range(40)]
    (file := tmp_path / "ratings.csv").write_text("\n".join(["id,a,b,note,note", *rows]))
    found = study.raters(file, response="id", ratings=["a", "b"], scale=(0, 2))
    assert sorted(found.severity.rater) == ["a", "b"]
