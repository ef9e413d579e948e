"""Repeat the TrePAC paper's experiment on four masked language models.

    python -m benchmarks.case_study            # tables and plots of errors and rules
    python -m benchmarks.case_study --timing   # query and extraction times, on a quiet machine

A model that cannot be downloaded can be replaced by its recorded answers: `--answers FOLDER` holds
NAME.csv, such as roberta-large.csv, with the columns period, location, occupation and label.
"""

import argparse
import itertools
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import extract_rules as er
from extract_rules.jobs.probe.study import GENDER_BIAS, MASK
from extract_rules.pac import bounds
from extract_rules.pac.cached_oracle import CachedOracle
from extract_rules.pac.distributions import Declared
from extract_rules.pac.growth import trepac_tree
from extract_rules.pac.splits import Splits

MODELS = (
    "FacebookAI/roberta-base",
    "FacebookAI/roberta-large",
    "google-bert/bert-base-cased",
    "google-bert/bert-large-cased",
)
TARGET = {"epsilon": 0.2, "delta": 0.1}
SIZES = [bounds.paper_tree_size(TARGET["epsilon"], c) for c in (0.04, 0.06, 0.08, 0.1)]
ERRORS = (0, 5, 10, 15)
HEADLINE_SIZE, HEADLINE_ERRORS, HEADLINE_DRAWS = 10, 10, 409
MEASURES = ("training error", "training misclassified", "true error", "true misclassified")

DOMAIN = GENDER_BIAS.domain()
STUDY = Declared(DOMAIN)
SENTENCES = STUDY.frame(STUDY.listing()[0])


def short(name):
    return name.rpartition("/")[2]


def markdown(table):
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def answers_of(name, options):
    """The model's class for each of the 360 sentences, and where they came from."""
    try:
        model = er.MaskedLanguageModel(name, device=options.device, cache=options.cache or True)
        return model.predict(SENTENCES), "the model"
    except er.InputError as error:
        if options.answers is None:
            raise SystemExit(f"{error}. Or pass --answers.") from None
    recorded = er.Oracle.from_table(options.answers / f"{short(name)}.csv", column="label")
    return recorded.predict(SENTENCES), "recorded answers"


def sample_sizes():
    def cell(n, k):
        sizes = {**TARGET, "size_limit": n, "max_errors": k, "splits": 22}
        return f"{er.sample_size(**sizes, bound='paper')} / {er.sample_size(**sizes)}"

    cells = {f"k = {k}": [cell(n, k) for n in SIZES] for k in ERRORS}
    return pd.DataFrame(cells, index=pd.Index(SIZES, name="n"))


def one_literal_rules(tree):
    """Each value that settles the tree's class by itself, and whether the root tests it."""
    predicted = SENTENCES.assign(label=tree.predict(SENTENCES))
    root = tree.ensemble.letters[tree.ensemble.trees[0].letter[0]].value if tree.size else None
    for slot in SENTENCES:
        for value, labels in predicted.groupby(slot).label:
            if labels.nunique() == 1:
                yield f"{value} ⇒ {labels.iloc[0]}", value == root


def experiment(name, labels, runs, frequencies):
    """A record for each tree of the grid, grown on the paper's sample size."""
    oracle = er.Oracle.from_table(SENTENCES.assign(label=labels), column="label")
    for seed, (n, k, _) in enumerate(itertools.product(SIZES, ERRORS, range(runs))):
        tree = er.trepac(
            oracle, DOMAIN, **TARGET, size_limit=n, max_errors=k, bound="paper", seed=seed
        )
        found, wrong = tree.certificate, tree.predict(SENTENCES) != np.array(labels)
        frequencies.update(one_literal_rules(tree))
        values = (found.errors / found.examples, found.errors, wrong.mean(), wrong.sum())
        yield {"model": short(name), "n": n, "k": k, "certified": found.certified} | dict(
            zip(MEASURES, values, strict=True)
        )


def exact_rules(labels):
    oracle = er.Oracle.from_table(SENTENCES.assign(label=labels), column="label")
    rules = er.extract(er.trepac(oracle, DOMAIN, exhaustive=True), SENTENCES, time_limit=300)
    return {f"{rule.label} rule": f"{rule.size} ({rule.status})" for rule in rules}


def formatted(measure, values):
    digits = 3 if "error" in measure else 1
    return values.map(f"{{:.{digits}f}}".format)


def tables(trees, models, frequencies):
    yield "Sample sizes, the paper's / exact", sample_sizes()
    yield "The models' own answers", pd.DataFrame(models).set_index("model")
    headline = trees.query(f"n == {HEADLINE_SIZE} and k == {HEADLINE_ERRORS}").groupby("model")
    cells = {
        x: formatted(x, headline[x].mean()) + " (" + formatted(x, headline[x].std()) + ")"
        for x in MEASURES
    }
    yield "At n = 10, k = 10, m = 409: mean (standard deviation)", pd.DataFrame(cells)
    for measure in MEASURES:
        means = trees.pivot_table(measure, ["model", "n"], "k").add_prefix("k = ")
        yield f"Mean {measure}", formatted(measure, means)
    counts = pd.Series(frequencies).unstack(fill_value=0).rename_axis("rule")
    shares = pd.DataFrame({"at the root": counts[True], "anywhere": counts.sum(axis=1)})
    commonest = shares.nlargest(10, ["at the root", "anywhere"]) / len(trees)
    yield "Share of trees with each one-literal rule", commonest.map("{:.2f}".format)
    is_bad = trees["true error"] > TARGET["epsilon"]
    totals = trees.assign(trees=1, above_epsilon=is_bad, false=is_bad & trees.certified)
    columns = ["trees", "certified", "above_epsilon", "false"]
    yield "Certificates under the exact bound", totals.groupby("model")[columns].sum()


def plot(trees, path):
    from matplotlib.figure import Figure

    models = trees.model.unique()
    figure = Figure(figsize=(2.5 * len(models) + 0.6, 8), layout="constrained")
    grid = figure.subplots(len(MEASURES), len(models), sharex=True, sharey="row", squeeze=False)
    for measure, panels in zip(MEASURES, grid, strict=True):
        for model, panel in zip(models, panels, strict=True):
            means = trees[trees.model == model].pivot_table(measure, "n", "k")
            for k, marker in zip(ERRORS, "os^D", strict=True):
                panel.plot(means.index, means[k], marker=marker, markersize=4, label=f"k = {k}")
            panel.set(xticks=SIZES, title=model if measure == MEASURES[0] else None)
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set(ylabel=measure, ylim=(0, None))
    figure.supxlabel("size limit n", fontsize="medium")
    grid[0, -1].legend(frameon=False)
    figure.savefig(path, dpi=80)


def measure_errors(options):
    records, models, frequencies = [], [], Counter()
    for name in options.models:
        labels, source = answers_of(name, options)
        records += experiment(name, labels, options.runs, frequencies)
        facts = {"model": short(name), "source": source, "male of 360": labels.count("male")}
        models.append(facts | exact_rules(labels))
    trees = pd.DataFrame(records)
    trees.to_csv(options.output / "case-study.csv", index=False)
    plot(trees, options.output / "case-study.png")
    return tables(trees, models, frequencies)


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def timing(name, device):
    """Label the same 409 draws both ways. Each model is loaded and warmed up beforehand."""
    from transformers import pipeline

    draws = STUDY.draw(HEADLINE_DRAWS, np.random.default_rng(0))
    model = er.MaskedLanguageModel(name, device=device, cache=False)
    model.predict(SENTENCES[:1].assign(location="Antarctica"))
    interview = CachedOracle(model, STUDY.frame)
    sample, wall, cpu = timed(lambda: interview.sample(draws))
    splits = Splits(STUDY.features, STUDY.splits())
    sizes = (HEADLINE_SIZE, HEADLINE_ERRORS, "breadth-first")
    growing = min(timed(lambda: trepac_tree(sample, splits, *sizes))[1] for _ in range(10))

    fill = pipeline("fill-mask", name, device=device)
    sentences = [
        GENDER_BIAS.sentence(row).replace(MASK, fill.tokenizer.mask_token)
        for row in STUDY.frame(draws).to_dict("records")
    ]
    fill(sentences[0])
    _, their_wall, their_cpu = timed(lambda: [fill(sentence) for sentence in sentences])
    return {
        "model": short(name),
        "distinct sentences": interview.queries,
        "labelling (s)": f"{wall:.1f}",
        "fill-mask pipeline (s)": f"{their_wall:.1f}",
        "speed-up": f"{their_wall / wall:.1f}",
        "speed-up in CPU time": f"{their_cpu / cpu:.1f}",
        "growing the tree (ms)": f"{1000 * growing:.1f}",
    }


def measure_times(options):
    rows = [timing(name, options.device) for name in options.models]
    return [("409 draws with an empty cache", pd.DataFrame(rows).set_index("model"))]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="NAME")
    parser.add_argument("--runs", type=int, default=10, help="trees for each cell of the grid")
    parser.add_argument("--timing", action="store_true", help="measure times, not errors")
    parser.add_argument("--answers", type=Path, metavar="FOLDER")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cache", metavar="FOLDER", help="where the models' answers are kept")
    parser.add_argument("--output", type=Path, default=Path("build/case-study"), metavar="FOLDER")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    found = measure_times(options) if options.timing else measure_errors(options)
    report = "".join(f"## {title}\n\n{markdown(table)}\n\n" for title, table in found)
    name = "case-study-times.md" if options.timing else "case-study.md"
    (options.output / name).write_text(report, encoding="utf-8")
    print(report, end="")


if __name__ == "__main__":
    main()
