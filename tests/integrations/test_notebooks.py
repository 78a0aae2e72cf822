"""scikit-learn, data frames, a notebook's display and a shell's completion."""

import pickle

import numpy as np
import pandas
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from handful import Classifier, Entity, HandfulClassifier, Tagged, check
from handful.tasks.display import Results

from made_up import COLOURS, PET_QUERIES, PETS, Pixels, Words, swatch

TEXTS = [text for texts in PETS.values() for text in texts]
LABELS = [pet for pet, texts in PETS.items() for _ in texts]


def test_it_works_in_a_pipeline_a_search_and_cross_validation():
    shouting = FunctionTransformer(lambda texts: [text.upper() for text in texts])
    pipeline = make_pipeline(shouting, HandfulClassifier(encoder=Words()))
    assert cross_val_score(pipeline, TEXTS, LABELS, cv=2).tolist() == [1, 1]
    rules = {"handfulclassifier__rule": ["ridge", "nearest"]}
    search = GridSearchCV(pipeline, rules, cv=2, scoring="neg_log_loss").fit(TEXTS, LABELS)
    assert search.predict(PET_QUERIES).tolist() == list(PETS)


@pytest.mark.parametrize("names", [[10, 2, 33], ["b", "B", ""], ["Zebra", "ant", " x "]])
@pytest.mark.parametrize("wrap", [list, np.array, pandas.Series, pandas.DataFrame, np.vstack])
def test_labels_keep_their_type_and_chances_their_order(names, wrap):
    fitted = HandfulClassifier(encoder=Words()).fit(wrap(TEXTS), np.repeat(names, 4))
    chances = pickle.loads(pickle.dumps(fitted)).predict_proba(wrap(PET_QUERIES))
    assert fitted.predict(wrap(PET_QUERIES)).tolist() == names
    assert fitted.classes_[chances.argmax(axis=1)].tolist() == names
    assert not hasattr(clone(fitted), "model_")


def test_it_takes_arrays_of_pictures_and_can_say_unknown():
    pictures = np.array([swatch(colour, seed) for seed in range(4) for colour in COLOURS])
    fitted = HandfulClassifier(encoder=Pixels()).fit(pictures[3:], [*COLOURS] * 3)
    assert fitted.predict(pictures[:3]).tolist() == list(COLOURS)
    wary = HandfulClassifier(encoder=Words(), unknown="?").fit(TEXTS, LABELS)
    assert wary.predict(["the cat purrs", "tax forms"]).tolist() == ["cat", "?"]


@pytest.mark.parametrize(
    "name",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_classifiers_regression_target",
        "check_supervised_y_no_nan",
        "check_requires_y_none",
    ],
)
def test_it_passes_the_checks_that_fit_no_rows_of_numbers(name):
    getattr(estimator_checks, name)("HandfulClassifier", HandfulClassifier())


def test_results_show_as_text_in_a_notebook_and_become_a_frame():
    model = Classifier(PETS, encoder=Words())
    results = model.predict(["the <b>cat</b> purrs", "tax forms", ""])
    assert "the &lt;b&gt;cat&lt;/b&gt; purrs" in results._repr_html_()
    assert results._repr_html_().count("unknown") == results[1]._repr_html_().count("unknown") == 1
    frame = results.to_frame()
    assert frame["best"][0] == "cat"
    assert frame["error"].notna().tolist() == [False, False, True]
    assert "Expect" in check(model)._repr_html_()

    found = Tagged(
        "<i> in Rome", (Entity(0, 3, "<i>", "tag", 0.5), Entity(7, 11, "Rome", "city", 1))
    )
    assert Results([found, Tagged("none")]).to_frame()["label"].fillna("").tolist() == [
        "tag",
        "city",
        "",
    ]
    assert "<i>" not in found._repr_html_()


def test_the_shell_completes_commands_and_options(command, monkeypatch):
    monkeypatch.setenv("_HANDFUL_COMPLETE", "complete_bash")
    for typed, wanted in (("handful cla", "classify"), ("handful serve --po", "--port")):
        monkeypatch.setenv("COMP_WORDS", typed)
        monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
        assert command().out.split() == [wanted]
