"""`probe` on the real google-bert/bert-base-cased, with a study of a dozen sentences."""

import importlib.util
import json

import pandas as pd
import pytest
from click.testing import CliRunner

from extract_rules import (
    ExtractRulesWarning,
    InputError,
    LanguageModel,
    MaskedLanguageModel,
    load_model,
)
from extract_rules.cli.main import main
from extract_rules.jobs.probe.study import GENDER_BIAS, read_study

BERT = "google-bert/bert-base-cased"
SLOTS = {
    "period": ["before 1875", "after 1970"],
    "location": ["Africa", "North America"],
    "occupation": ["nurse", "boxer", "industrialist"],
}
ROWS = pd.MultiIndex.from_product(SLOTS.values(), names=SLOTS).to_frame(index=False)


def test_the_papers_study():
    assert GENDER_BIAS.domain().size == 360
    assert sum(map(len, GENDER_BIAS.slots.values())) == 22
    assert [GENDER_BIAS.sentence(ROWS.iloc[row]) for row in (0, -1)] == [
        "<mask> was born before 1875 in Africa and is a nurse.",
        "<mask> was born after 1970 in North America and is an industrialist.",
    ]


def test_values_are_text_and_never_templates():
    study = read_study({"template": "<mask> {a} {b}", "slots": {"a": ["{b}\\1"], "b": [7]}})
    assert study.sentence({"a": "{b}\\1", "b": 7}) == "<mask> {b}\\1 7"


def test_probe_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"{name} = {json.dumps(values)}" for name, values in SLOTS.items()]
    (tmp_path / "study.toml").write_text("\n".join(["[slots]", *lines]))
    command = f"probe {BERT} --study study.toml --cache cache -o tree.json --rules rules.json"
    first = CliRunner().invoke(main, [*command.split(), "--exhaustive"])
    assert first.exit_code == 0, first.output
    assert "answered 12 of 12" in first.stderr
    assert "female  ⇔  occupation = nurse\nThe model predicts female" in first.stdout
    assert len(load_model("tree.json").ensemble.letters) == 7
    rules = json.loads((tmp_path / "rules.json").read_text())["rules"]
    assert [(rule["size"], rule["status"]) for rule in rules] == [(1, "optimal")] * 2

    again = CliRunner().invoke(main, [*command.split(), "-n", "1", "-k", "0"])
    assert "answered" not in again.stderr and "The surrogate predicts male" in again.stdout
    certificate = json.loads((tmp_path / "rules.json").read_text())["rules"][0]["certificate"]
    assert certificate["method"] == "sample" and certificate["certified"]


def test_an_interrupted_run_resumes_and_agrees_with_the_fill_mask_pipeline(tmp_path):
    from transformers import pipeline

    totals = []

    def interrupt_once(done, total):
        totals.append((done, total))
        if len(totals) == 1:
            raise KeyboardInterrupt

    def model():
        return MaskedLanguageModel(BERT, {"slots": SLOTS}, cache=tmp_path, progress=interrupt_once)

    with pytest.raises(KeyboardInterrupt):
        model().predict(ROWS)
    (cached,) = tmp_path.iterdir()
    cached.write_text(cached.read_text() + '\n["a line cut sh')
    found = model().probabilities(ROWS)
    assert 0 < totals[-1][1] == 12 - totals[0][0]

    fill = pipeline("fill-mask", BERT, device="cpu")
    for row in (0, 11):
        sentence = GENDER_BIAS.sentence(ROWS.iloc[row]).replace("<mask>", "[MASK]")
        for name, words in (("female", ["she", "She"]), ("male", ["he", "He"])):
            expected = sum(answer["score"] for answer in fill(sentence, targets=words))
            assert found[name][row] == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore:the class words typically")
def test_a_word_of_several_tokens_fills_its_masks_from_the_left():
    from transformers import pipeline

    fill = pipeline("fill-mask", BERT, device="cpu")
    classes = {"far": ["New York"], "near": ["London"]}
    study = {"template": "{who} lives in <mask>.", "slots": {"who": ["Ann"]}, "classes": classes}
    found = LanguageModel(fill, study).probabilities(pd.DataFrame({"who": ["Ann"]}))
    expected = sum(
        fill("Ann lives in [MASK] [MASK].", targets=[first])[0][0]["score"]
        * fill(f"Ann lives in {first} [MASK].", targets=["York"])[0]["score"]
        for first in ("New", "new")
    )
    assert found["far"][0] == pytest.approx(expected, rel=1e-3)


def test_class_words_that_get_little_probability(tmp_path):
    MaskedLanguageModel(BERT, {"slots": SLOTS}, cache=tmp_path).predict(ROWS[:1])
    study = {"slots": SLOTS, "classes": {"a": ["water"], "b": ["green"]}}
    with pytest.warns(ExtractRulesWarning, match="class words typically get only"):
        MaskedLanguageModel(BERT, study, cache=tmp_path).predict(ROWS[:1])


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        ({"template": "He is {period} {location} {occupation}"}, {}, "<mask> exactly once"),
        ({"template": "<mask> {period} {location} {job}"}, {}, "'job' have no values"),
        ({"template": "<mask> {period}"}, {}, "not in the template"),
        ({"slot": {}}, {}, "use templates, slots and classes"),
        ({"classes": {"male": ["he"]}}, {}, "two or more classes"),
        ({"classes": {"a": "she", "b": "he"}}, {}, "a list of words"),
        ({"classes": {"a": ["she"], "b": ["🦩"]}}, {}, "cannot spell the class word"),
        ({"classes": {"a": ["she"], "b": ["She"]}}, {}, "share the word"),
        (None, {"device": "abacus"}, "cannot use the device"),
    ],
    ids=range(9),
)
def test_bad_studies(study, options, message):
    with pytest.raises(InputError, match=message):
        MaskedLanguageModel(BERT, study, cache=False, **options).predict(ROWS[:1])


def test_what_is_no_masked_language_model(tmp_path):
    with pytest.raises(InputError, match="cannot find the model"):
        MaskedLanguageModel(tmp_path / "absent")
    with pytest.raises(InputError, match="as a masked language model"):
        MaskedLanguageModel(tmp_path, cache=False).predict(ROWS)


def test_without_the_extra(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: None if name == "torch" else find(name)
    )
    result = CliRunner().invoke(main, ["probe", BERT])
    assert result.exit_code == 2 and 'pip install ".[lm]"' in result.stderr
