"""A fitted forest of scikit-learn's, as a model's file."""
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import refuse

LARGEST_FLOAT = float(np.finfo(np.float32).max)


def is_estimator(value: Any) -> bool:
    return any(each.__module__.startswith("sklearn.") for each in type(value).__mro__)


def rounded_down(thresholds: NDArray[np.float64]) -> list[float]:
    """To float32, so that each float32 value stays on its side."""
    near = thresholds.clip(-LARGEST_FLOAT, LARGEST_FLOAT).astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near).tolist()


def tree_of(tree: Any) -> tuple[dict[str, Any], NDArray[np.float64]]:
    """Level by level, with each pair of children side by side; and the classes' shares in its leaves."""
    levels = [np.zeros(1, int)]
    while len(parents := levels[-1][tree.children_left[levels[-1]] >= 0]):
        levels.append(np.column_stack([tree.children_left[parents], tree.children_right[parents]]).ravel())
    order = np.concatenate(levels)
    inner = tree.children_left[order] >= 0
    larger_right = tree.n_node_samples[tree.children_right] > tree.n_node_samples[tree.children_left]
    missing_left = np.asarray(getattr(tree, "missing_go_to_left", ~larger_right), bool)
    counts = tree.value[order[~inner], 0]
    return ({"feature": np.where(inner, tree.feature[order], -1).tolist(),
             "threshold": rounded_down(tree.threshold[order]),
             "next": 2 * np.cumsum(inner) - 1,
             "missing": (~missing_left[order]).astype(int).tolist()}, counts / counts.sum(1, keepdims=True))


def classes_of(forest: Any, argument: str) -> dict[str, Any]:
    classes = np.asarray(forest.classes_)
    if classes.dtype.kind in "OSU":
        numbers = range(1, len(classes) + 1)
        return {"classes": list(numbers), "names": list(zip(numbers, classes.astype(str).tolist()))}
    if classes.min() < 0 or classes.max() > 65534 or (classes != classes.astype(int)).any():
        raise refuse(argument, "its classes must be names, or whole numbers from 0 to 65534")
    return {"classes": classes.astype(int).tolist(), "names": []}


def model_of(forest: Any, argument: str) -> bytes:
    kinds = {each.__name__ for each in type(forest).__mro__}
    if not kinds & {"ForestClassifier", "DecisionTreeClassifier"} or getattr(forest, "n_outputs_", 0) != 1:
        raise refuse(argument, "of scikit-learn's models, it takes a fitted forest or tree with one class a pixel")
    trees, shares = zip(*(tree_of(each.tree_) for each in getattr(forest, "estimators_", [forest])))
    leaves, rows = np.unique(np.concatenate(shares).astype(np.float32), axis=0, return_inverse=True)
    mixed = bool((leaves.max(1) < 1).any())
    rows = rows.ravel() if mixed else leaves.argmax(1)[rows.ravel()]
    for tree, own in zip(trees, np.split(rows, np.cumsum([len(each) for each in shares]))):
        tree["next"][np.array(tree["feature"]) < 0] = own
        tree["next"] = tree["next"].tolist()
    bands = int(forest.n_features_in_)
    return json.dumps({
        "format": "opticl-classifier", "version": 2, "method": "forest", "bands": bands,
        "used_bands": list(range(1, bands + 1)), "band_names": list(getattr(forest, "feature_names_in_", [])),
        "takes_missing": True, **classes_of(forest, argument), "training_pixels": [], "lowest": [], "highest": [],
        "parameters": {"trees": trees, "leaves": leaves.ravel().tolist() if mixed else []}}).encode()
