import numpy as np
import pandas as pd
import pytest

from handful import DataError, Regressor, load

from made_up import Pixels, Words, swatch


@pytest.mark.parametrize("count", [6, 15, 80])
@pytest.mark.parametrize(
    "shape", [lambda x: 3 * x[:, 0] - x[:, 1] / 100, lambda x: 3 * np.sin(2 * x[:, 0])]
)
def test_the_interval_holds_about_nine_times_in_ten(count, shape):
    held = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        rows = random.normal(size=(count + 100, 2)) * [1, 100]
        values = shape(rows) + random.normal(0, 0.5, len(rows))
        results = Regressor((rows[:count], values[:count])).predict(rows[count:])
        held += [r.low <= v <= r.high for r, v in zip(results, values[count:], strict=True)]
    assert 0.84 < np.mean(held) < 0.97


def test_a_line_is_followed_beyond_the_examples_and_a_curve_within_them():
    x = np.linspace(0, 6, 12)
    assert Regressor((x, 2 * x + 1)).predict([20]).value == pytest.approx(41, abs=0.1)
    assert Regressor((x, np.sin(x))).predict([2.0]).value == pytest.approx(np.sin(2), abs=0.05)


def test_texts_and_pictures_have_values_too():
    texts = {"good food": 5, "good wine": 5, "bad food": 1, "bad wine": 1, "good staff": 4}
    good, bad = Regressor(texts, encoder=Words()).predict(["good beer", "bad beer"])
    assert good.value > bad.value + 1
    pictures = [
        (swatch(c, seed), warmth) for c, warmth in (("red", 9), ("blue", 1)) for seed in range(3)
    ]
    assert Regressor(pictures, encoder=Pixels()).predict(swatch("red", 7)).value > 7


def test_columns_are_matched_by_name_and_edits_are_exact(tmp_path):
    frame = pd.DataFrame({"id": range(6), "a": [1, 2, 3, 4, 5, 6], "b": [5, 1, 4, 2, 6, 3]})
    frame["value"] = frame.a + 10 * frame.b
    Regressor(frame[:4]).save(tmp_path / "model.handful")
    model = load(tmp_path / "model.handful")
    model.add(frame[4:])
    assert model.predict({"B": 2, "a": 3}) == Regressor(frame).predict([3, 2])
    assert model.predict([3, 2]).value == pytest.approx(23, abs=0.05)
    assert "needs 2 numbers" in model.predict([[1, 2], [1, np.nan]])[1].error


def test_a_decimal_comma_is_read_only_where_it_is_clear(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x;value\n1;1,5\n2;2,500\n3;3\n")
    assert sorted(example.value for example in Regressor(path).examples) == [1.5, 2.5, 3]
    path.write_text("x;value\n1;1,500\n2;2,500\n3;3\n")
    with pytest.raises(DataError, match="line 2: '1,500'"):
        Regressor(path)
    path.write_text("x;value\n1;148.000\n2;186.500\n3;900\n")
    with pytest.raises(DataError, match=r"line 2: '148\.000'"):
        Regressor(path)


def test_too_few_examples_are_refused():
    with pytest.raises(DataError, match="from 3 to 5,000 examples, not 2"):
        Regressor(([1, 2], [1, 2]))
