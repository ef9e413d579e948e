"""`explain` under a lender's actions, on a 300-tree XGBoost, and beside treecf and DiCE.

    python -m benchmarks.actions german_credit.csv adult.csv

For the peers, numbers become percentiles and the reference rows are spread evenly over those. A
move then costs the same to everyone: a hundredth for each percentile, and 1 for a category.
"""

import argparse
import math
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

import extract_rules as er
from benchmarks import pages
from benchmarks.explanations import timed
from benchmarks.proofs import checked

SAVINGS = ["no known savings", "<100", "100<=X<500", "500<=X<1000", ">=1000"]
SCHOOLS = ["HS-grad", "Some-college", "Assoc-voc", "Assoc-acdm", "Bachelors", "Masters"]
ACTIONS = {
    "checking_status": {"move": "up", "order": ["<0", "0<=X<200", ">=200"]},
    "duration": {"move": "down", "min": 6, "step": 3},
    "credit_amount": {"move": "down", "min": 500, "step": 50, "cost": 2},
    "savings_status": {"move": "up", "order": SAVINGS, "cost": 2},
    "installment_commitment": {"move": "down"},
    "existing_credits": {"move": "down"},
    "other_parties": {"cost": 2},
    "other_payment_plans": {},
    "education": {"move": "up", "order": SCHOOLS, "by": 2, "cost": 3},
    "education_num": {"move": "up", "by": 3, "cost": 3},
    "hours_per_week": {"move": "up", "max": 60, "step": 5},
    "capital_gain": {"move": "up", "max": 10_000, "step": 500, "cost": 4},
    "occupation": {"cost": 2},
    "workclass": {},
}
"""For the columns of either table. All others are fixed."""
LEVELS, FURTHER, MOST_ROWS = 100, 300, 10_000


def fitted(rows, labels, count):
    """The model, and some rows that it declines. Class 1 is the good one."""
    model = XGBClassifier(n_estimators=300, learning_rate=0.1, enable_categorical=True, n_jobs=1)
    cut = len(rows) * 7 // 10
    model.fit(rows[:cut], labels[:cut])
    return model, rows[model.predict(rows) == 0][-count:].reset_index(drop=True)


def place(action, value):
    order = action.get("order")
    return value if order is None else order.index(value) if value in order else math.nan


def breaks(action, before, after):
    if action.keys() <= {"cost"}:
        return False
    before, after = place(action, before), place(action, after)
    keeps = {"up": after > before, "down": after < before}.get(action["move"], False)
    keeps &= abs(after - before) <= action.get("by", math.inf) and not after % action.get("step", 1)
    return not (keeps and action.get("min", -math.inf) <= after <= action.get("max", math.inf))


def further(row, change, actions, reference, random):
    """The changed row, and then random values from each new one to its column's limit."""
    rows = pd.concat([row] * (1 + FURTHER * bool(change.lasts)), ignore_index=True)
    for edit in change.edits:
        action, values = actions[edit.name], np.full(len(rows), edit.after, dtype=object)
        if way := {"up": 1, "down": -1}.get(action.get("move")):
            ends = [0, len(action["order"]) - 1] if "order" in action else reference[edit.name]
            limit = action.get("max", max(ends)) if way > 0 else -action.get("min", min(ends))
            limit = way * min(limit, way * place(action, edit.before) + action.get("by", math.inf))
            drawn = random.uniform(*sorted([place(action, edit.after), limit]), len(rows) - 1)
            order = action.get("order")
            values[1:] = drawn if order is None else [order[round(x)] for x in drawn]
        is_number = rows[edit.name].dtype.kind in "if"
        rows[edit.name] = pd.Series(values, dtype=float if is_number else rows[edit.name].dtype)
    return rows


def under_actions(rows, labels, count):
    model, declined = fitted(rows, labels, count)
    actions, reference = {x: ACTIONS.get(x, {"move": "fixed"}) for x in rows}, rows[:1000]
    er.explain(model, declined[:1], reference, actions=actions)
    _, plain, _ = timed(lambda: er.explain(model, declined, reference))
    found, seconds, _ = timed(lambda: er.explain(model, declined, reference, actions=actions))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json.gz")
        er.explain(model, declined, reference, actions=actions, proof=path)
        proof = checked(path)
    changes, random = [x for x in found if x.change.values], np.random.default_rng(0)
    tried = (further(declined[x.row :][:1], x.change, actions, reference, random) for x in changes)
    edits = [edit for x in changes for edit in x.change.edits]
    return proof | {
        "rows": len(found),
        "proved": f"{np.mean([x.change.status in ('optimal', 'none') for x in found]):.1%}",
        "no way out": sum(x.change.status == "none" for x in found),
        "said to last": sum(bool(x.change.lasts) for x in changes),
        "fail in predict": sum(not model.predict(x).all() for x in tried),
        "break an action": sum(breaks(actions[x.name], x.before, x.after) for x in edits),
        "s": f"{seconds:.1f}",
        "s without actions": f"{plain:.1f}",
    }


class Race:
    """Directions and costs only, which all three take. Categories are free or fixed."""

    def __init__(self, rows, labels, count):
        self.numbers = list(rows.select_dtypes("number"))
        ranks = (rows[self.numbers].rank(method="min", pct=True) * (LEVELS - 1)).round()
        codes = {x: pd.factorize(rows[x], use_na_sentinel=False)[0] for x in rows}
        table = pd.DataFrame(codes).assign(**ranks.reset_index(drop=True))
        self.sizes = {x: codes[x].max() + 1 for x in rows if x not in self.numbers}
        self.model, _ = fitted(self.dummies(table), labels, len(rows))
        self.rows = table[self.model.predict(self.dummies(table)) == 0][-count:]
        self.reference = table[:1000].assign(
            **dict.fromkeys(self.numbers, np.arange(1000) % LEVELS)
        )
        self.costs = {x: ACTIONS[x].get("cost", 1) for x in rows if x in ACTIONS}
        self.moves = {x: ACTIONS[x]["move"] for x in self.numbers if x in ACTIONS}

    def dummies(self, rows):
        rows = rows.astype(float)
        ones = {f"{x}={i}": rows[x] == i for x, size in self.sizes.items() for i in range(size)}
        return pd.DataFrame({**rows[self.numbers], **ones}).astype(float)

    def predict_proba(self, rows):
        return self.model.predict_proba(self.dummies(rows))

    def ours(self):
        actions = {x: {"move": "fixed"} for x in self.rows}
        for name, cost in self.costs.items():
            actions[name] = {"move": self.moves.get(name, "any"), "cost": cost, "lasts": False}
        tables = map(self.dummies, (self.rows, self.reference))
        options = {"objective": "cost", "one_hot": list(self.sizes), "n_jobs": 1}
        for found in er.explain(self.model, *tables, actions=actions, **options):
            edits = {x.name: float(x.after) for x in found.change.edits}
            yield edits or None, found.change.status in ("optimal", "none")

    def treecf(self, backend):
        import treecf

        columns = {x: x.partition("=")[0] for x in self.dummies(self.rows)}
        ways = {"up": "increase", "down": "decrease"}
        limits = [treecf.Freeze(x) for x, own in columns.items() if own not in self.costs]
        limits += [treecf.Monotone(x, ways[move]) for x, move in self.moves.items()]
        groups = ([x for x in columns if columns[x] == own] for own in self.sizes)
        explainer = treecf.Explainer(
            self.model,
            constraints=[*limits, *(treecf.OneHot(tuple(x)) for x in groups)],
            weights={x: self.costs.get(own, 1) for x, own in columns.items()},
            normalizers={x: LEVELS if x in self.numbers else 2 for x in columns},
            value_policy=dict.fromkeys(self.moves, "integer"),
        )
        target = treecf.Target.probability(op=">=", value=0.5)
        for row in self.dummies(self.rows).to_numpy():
            found = explainer.explain(row, target, backend, time_budget_s=2, seed=0)
            changes = getattr(found, "changes", {})
            edits = {
                columns[x]: new if x in self.numbers else float(x.partition("=")[2])
                for x, (_, new) in changes.items()
                if x in self.numbers or new > 0.5
            }
            yield edits or None, found.proof in ("optimal", "certified")

    def dice(self):
        import dice_ml
        from raiutils.exceptions import UserConfigValidationException

        as_text = dict.fromkeys(self.sizes, str)
        table = pd.concat([self.reference, self.rows]).astype(as_text).assign(label=0)
        data = dice_ml.Data(dataframe=table, continuous_features=self.numbers, outcome_name="label")
        explainer = dice_ml.Dice(data, dice_ml.Model(self, backend="sklearn"), method="random")
        for _, row in self.rows.groupby(level=0):
            now = row.iloc[0]
            ends = {
                x: sorted([now[x], 0 if m == "down" else LEVELS - 1]) for x, m in self.moves.items()
            }
            try:
                found = explainer.generate_counterfactuals(
                    row.astype(as_text),
                    1,
                    features_to_vary=list(self.costs),
                    permitted_range=ends,
                    random_seed=0,
                )
                new = found.cf_examples_list[0].final_cfs_df_sparse.iloc[0]
                yield {x: float(new[x]) for x in self.costs if float(new[x]) != now[x]}, False
            except UserConfigValidationException:
                yield None, False

    def cost(self, row, edits):
        """NaN unless the change works and keeps to the directions."""
        if not edits or self.predict_proba(pd.DataFrame([{**row, **edits}]))[0, 1] <= 0.5:
            return math.nan
        if any((edits[x] > row[x]) != (m == "up") for x, m in self.moves.items() if x in edits):
            return math.nan
        far = {
            x: abs(new - row[x]) / LEVELS if x in self.numbers else 1 for x, new in edits.items()
        }
        return sum(self.costs[x] * far[x] for x in edits)

    def lines(self):
        methods = {
            "explain": self.ours,
            "treecf, exact": lambda: self.treecf("exact"),
            "treecf, genetic": lambda: self.treecf("genetic"),
            "DiCE, random": self.dice,
        }
        ours = None
        for name, method in methods.items():
            found, seconds, _ = timed(lambda method=method: list(method()))
            rows = (row for _, row in self.rows.iterrows())
            costs = np.array([self.cost(row, x) for row, (x, _) in zip(rows, found, strict=True)])
            ours = costs if ours is None else ours
            yield {
                "method": name,
                "valid": f"{np.isfinite(costs).sum()} of {len(costs)}",
                "cost over ours": f"{np.nanmean(costs / ours):.2f}",
                "cheaper than ours": int((costs < np.nan_to_num(ours, nan=np.inf) - 1e-6).sum()),
                "proved": sum(x for _, x in found),
                "s a row": f"{seconds / len(costs):.3f}",
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--peer-rows", type=int, default=50)
    arguments, own, raced = parser.parse_args(), [], []
    warnings.simplefilter("ignore")
    for path in arguments.tables:
        table = pd.read_csv(path).sample(frac=1, random_state=0)[:MOST_ROWS]
        labels, rows = pd.factorize(table.iloc[:, -1], sort=True)[0], table.iloc[:, :-1]
        rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
        name = {"table": path.name.partition(".")[0]}
        own += [name | under_actions(rows, labels, arguments.rows)] if arguments.rows else []
        if arguments.peer_rows:
            raced += [name | x for x in Race(rows, labels, arguments.peer_rows).lines()]
    print(*map(pages.table, filter(None, [own, raced])), pages.machine(), sep="\n\n")


if __name__ == "__main__":
    main()
