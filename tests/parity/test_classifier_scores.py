"""The scores equal those that scikit-learn and SciPy give for the same predictions."""

import pytest
from scipy import stats
from sklearn import metrics

from classifiers import evaluate, toy_rows, write_rows, write_toy

CLASSES = ["a", "b", "c", "d"]
CLOSE = {"abs": 1e-12}

# Undefined scores are what these cases are about.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def scored(tmp_path, labels, rows, settings):
    """The scores, references and predictions of a random model, one whose outputs vary."""
    folder = write_toy(tmp_path / "model", "distilbert", labels, seed=3)
    for row in rows:
        row |= {"sentence1": row.pop("first"), "sentence2": row.pop("second")}
    data = write_rows(tmp_path / "rows.jsonl", rows)
    # Alone in its batch, a repeated row gets exactly the same prediction.
    common = {"model.pretrained": folder, "data.valid": data, "eval.batch_size": 1}
    run = evaluate(tmp_path, common | settings)
    lines = run.predictions("valid")
    references = [line["reference"] for line in lines]
    assert references == [row["label"] for row in rows]
    return run.results()["valid"], references, [line["prediction"] for line in lines]


def class_rows(case, labels):
    if case == "one_reference":
        return toy_rows(80, labels[:1])
    if case == "one_prediction":
        return [toy_rows(1, labels)[0] | {"label": label} for label in labels * 3]
    return toy_rows(1 if case == "one_row" else 200, labels)


CASES = ["mixed", "one_reference", "one_prediction", "one_row"]


@pytest.mark.parametrize("case", CASES)
def test_own_classes(case, tmp_path):
    scores, *outcomes = scored(tmp_path, CLASSES, class_rows(case, CLASSES), {})
    assert case != "mixed" or len(set(outcomes[1])) > 1
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(*outcomes), **CLOSE)
    assert scores["f1"] == pytest.approx(metrics.f1_score(*outcomes, average="macro"), **CLOSE)
    matthews = metrics.matthews_corrcoef(*outcomes)
    assert scores["matthews_correlation"] == pytest.approx(matthews, **CLOSE)
    assert scores["confusion"] == metrics.confusion_matrix(*outcomes, labels=CLASSES).tolist()
    assert [one["label"] for one in scores["classes"]] == CLASSES
    each = metrics.precision_recall_fscore_support(*outcomes, labels=CLASSES)
    for name, expected in zip(["precision", "recall", "f1", "support"], each, strict=True):
        assert [one[name] for one in scores["classes"]] == pytest.approx(list(expected), **CLOSE)


@pytest.mark.parametrize("case", CASES)
def test_glue_f1_is_that_of_the_positive_class(case, tmp_path):
    settings = {"task": "glue", "data.name": "QQP"}
    labels = ["not_duplicate", "duplicate"]
    scores, *outcomes = scored(tmp_path, labels, class_rows(case, [0, 1]), settings)
    accuracy, f1 = metrics.accuracy_score(*outcomes), metrics.f1_score(*outcomes)
    assert (scores["accuracy"], scores["f1"]) == pytest.approx((accuracy, f1), **CLOSE)
    assert scores["combined_score"] == pytest.approx((accuracy + f1) / 2, **CLOSE)


def test_correlations_with_ties_on_both_sides(tmp_path):
    values = [0.0, 1.2, 1.2, 2.5, 5.0]
    rows = toy_rows(40, values)
    rows += [row | {"label": values[i % 5]} for i, row in enumerate(rows[:25])]
    scores, *outcomes = scored(tmp_path, ["score"], rows, {"task": "glue", "data.name": "STS-B"})
    assert len(set(outcomes[1])) == 40
    pearson, spearman = stats.pearsonr(*outcomes)[0], stats.spearmanr(*outcomes)[0]
    assert (scores["pearson"], scores["spearman"]) == pytest.approx((pearson, spearman), **CLOSE)
    assert scores["combined_score"] == pytest.approx((pearson + spearman) / 2, **CLOSE)
    assert scores["loss"] == pytest.approx(metrics.mean_squared_error(*outcomes), rel=1e-6)


def test_a_correlation_that_scipy_leaves_undefined_is_zero(tmp_path):
    scores, *outcomes = scored(tmp_path, ["score"], toy_rows(9, [2.5]), {})
    assert str(stats.pearsonr(*outcomes)[0]) == "nan"
    assert (scores["pearson"], scores["spearman"]) == (0, 0)
