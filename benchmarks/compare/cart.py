"""The rule of a CART tree fitted to the forest's labels: its paths to the class."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier


def full_rule(rows, in_class):
    tree = DecisionTreeClassifier(random_state=0).fit(rows, in_class)
    return leaf_terms(tree, np.flatnonzero(tree.tree_.children_left < 0))


def rule_within(rows, in_class, budget):
    """The rule with the fewest errors, of all the stages of best-first growth that fit the budget.

    A split can shorten the rule, so growth does not stop at the first stage that is too long.
    """
    tree = DecisionTreeClassifier(max_leaf_nodes=len(rows), random_state=0).fit(rows, in_class)
    nodes = tree.tree_
    literals = _says_class(tree) * np.array([len(path) for path in _paths(tree)])
    errors = np.rint(nodes.n_node_samples * (1 - nodes.value[:, 0].max(axis=1)))
    splits = np.array(list(_splits_as_needed(tree)), dtype=int)
    left, right = nodes.children_left[splits], nodes.children_right[splits]

    def by_stage(values):
        return np.cumsum([values[0], *(values[left] + values[right] - values[splits])])

    stage = np.where(by_stage(literals) <= budget, by_stage(errors), np.inf).argmin()
    return leaf_terms(tree, np.setdiff1d([0, *left[:stage], *right[:stage]], splits[:stage]))


def _splits_as_needed(tree):
    """The splits in order of growth. One whose sides agree would only lengthen the rule, so it
    waits until a split beneath it changes a prediction."""
    left, right = tree.tree_.children_left, tree.tree_.children_right
    says_class, waiting_above, made = _says_class(tree), {0: []}, set()
    # Nodes are numbered as they are made, so a split's children tell when its turn came.
    for split in sorted(np.flatnonzero(left >= 0), key=left.__getitem__):
        waiting = [node for node in waiting_above[split] if node not in made] + [split]
        waiting_above[left[split]] = waiting_above[right[split]] = waiting
        if says_class[left[split]] != says_class[right[split]]:
            made.update(waiting)
            yield from waiting


def leaf_terms(tree, leaves):
    """A term for each of these nodes that predicts the class."""
    paths, says_class = _paths(tree), _says_class(tree)
    return [
        [(column, op, value) for (column, op), value in paths[leaf].items()]
        for leaf in leaves
        if says_class[leaf]
    ]


def _says_class(tree):
    return tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)]


def _paths(tree):
    """The bounds on the way to each node. A column's tighter bound replaces its earlier one."""
    nodes = tree.tree_
    paths = [{} for _ in range(nodes.node_count)]
    for node in np.flatnonzero(nodes.children_left >= 0):
        column, value = int(nodes.feature[node]), _in_float64(nodes.threshold[node])
        paths[nodes.children_left[node]] = paths[node] | {(column, "<="): value}
        paths[nodes.children_right[node]] = paths[node] | {(column, ">"): value}
    return paths


def _in_float64(threshold):
    """The largest number that goes left, given that the tree rounds its input to float32."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    halfway = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return halfway if np.float32(halfway) == below else float(np.nextafter(halfway, -np.inf))
