"""The scikit-learn classifier."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import priory as pr
from priory.sklearn import BayesNetClassifier

TRUTH = pr.BayesNet(
    {
        "Kind": {"z": 0.6, "a": 0.4},
        "Tone | Kind": {"z": {"low": 0.8, "high": 0.2}, "a": {"low": 0.3, "high": 0.7}},
        "Size | Kind": pr.Gaussian(mean={"z": 0, "a": 2}, sd=1),
    }
)
CASES = TRUTH.sample(300, seed=0, backend="pandas").astype({"Kind": str, "Tone": str})
X, Y = CASES[["Tone", "Size"]].mask(np.arange(600).reshape(-1, 2) % 17 == 0), CASES["Kind"]


@pytest.mark.slow
def test_it_passes_scikit_learns_own_checks():
    check_estimator(BayesNetClassifier(), on_skip=None)


def test_it_answers_as_the_network_that_learn_gives():
    classifier = BayesNetClassifier(score="aic").fit(X, Y)
    expected = pr.learn(X.assign(Kind=Y), "aic").predict(X, "Kind")[["Kind=a", "Kind=z"]]
    np.testing.assert_allclose(classifier.predict_proba(X), expected, atol=1e-6)
    assert classifier.predict(X).tolist() == classifier.network_.classify(X, "Kind").tolist()
    unseen = pd.DataFrame({"Tone": ["new", None], "Size": [1.0, 1.0]})
    np.testing.assert_array_equal(*classifier.predict_proba(unseen))


def test_score_is_an_option_of_a_grid_search_and_its_measure():
    assert clone(BayesNetClassifier(score="bdeu")).get_params()["score"] == "bdeu"
    grid = {
        "bayesnetclassifier__score": ["bic", "sparse"],
        "bayesnetclassifier__method": ["tan", "pc"],
    }
    pipeline = make_pipeline(FunctionTransformer(), BayesNetClassifier())
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_score_ > 0.8
