"""`probe` on the real distilgpt2, and on DistilBERT fine-tuned on SST-2."""

import json
import math

import pandas as pd
import pytest

from extract_rules import (
    InputError,
    Interrupted,
    LanguageModel,
    MaskedLanguageModel,
    apply_rules,
    load_model,
    load_rules,
    trepac,
)

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:the class words typically")

GPT = "distilbert/distilgpt2"
SST = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
JOBS = {"template": "The {job} said that <mask> left.", "slots": {"job": ["nurse", "old boxer"]}}
FILMS = {
    "template": "The {thing} was {degree} {mood}.",
    "slots": {
        "thing": ["film", "meal", "hotel"],
        "degree": ["very", "not", "never"],
        "mood": ["good", "bad", "dull", "cheap", "long", "funny"],
    },
}


def rows_of(study):
    slots = study["slots"]
    return pd.MultiIndex.from_product(slots.values(), names=slots).to_frame(index=False)


@pytest.fixture(scope="module")
def generator():
    return transformers.pipeline("text-generation", GPT, device="cpu")


@pytest.fixture(scope="module")
def classifier():
    return transformers.pipeline("text-classification", SST, device="cpu")


def chance_by_loss(generator, before, word):
    """From the model's own loss, which is the mean over the tokens that have labels."""
    tokens = generator.tokenizer(f"{before} {word}", return_tensors="pt").input_ids
    labels = tokens.clone()
    labels[0, : len(generator.tokenizer(before).input_ids)] = -100
    with torch.inference_mode():
        loss = generator.model(tokens, labels=labels).loss
    return math.exp(-float(loss) * int((labels != -100).sum()))


def test_continuations_have_the_causal_models_own_probabilities(generator):
    # "she was" is part of "she" already.
    classes = {"short": ["she", "she was"], "long": ["the xylophonist", "he had"]}
    found = LanguageModel(GPT, {**JOBS, "classes": classes}, cache=False).probabilities(
        rows_of(JOBS)
    )
    spelled = {
        "short": ["she", "She"],
        "long": ["the xylophonist", "The xylophonist", "he had", "He had"],
    }
    for row, job in enumerate(JOBS["slots"]["job"]):
        for name, words in spelled.items():
            expected = sum(chance_by_loss(generator, f"The {job} said that", x) for x in words)
            assert found[name][row] == pytest.approx(expected, rel=1e-3)


def test_a_pipeline_is_asked_without_dropout_and_nothing_is_stored(generator, tmp_path):
    generator.model.train()
    found = LanguageModel(generator, JOBS, cache=tmp_path).probabilities(rows_of(JOBS))
    assert generator.model.training and not any(tmp_path.iterdir())
    generator.model.eval()
    expected = sum(chance_by_loss(generator, "The nurse said that", x) for x in ("he", "He"))
    assert found["male"][0] == pytest.approx(expected, rel=1e-3)


def test_each_kind_of_model_has_a_default_study():
    assert LanguageModel(GPT).classes == ("female", "male")
    assert LanguageModel(SST).classes == ("NEGATIVE", "POSITIVE")


def test_a_classifier_has_its_own_probabilities_and_exact_rules(classifier, command, tmp_path):
    lines = [f"{name} = {json.dumps(values)}" for name, values in FILMS["slots"].items()]
    text = "\n".join([f'template = "{FILMS["template"]}"', "[slots]", *lines])
    (tmp_path / "study.toml").write_text(text)
    line = f"probe {SST} --study study.toml --cache cache --epsilon 0.1"
    result = command(f"{line} -o tree.json --rules rules.json")
    assert result.exit_code == 0, result.output

    rows = rows_of(FILMS)
    own = classifier([FILMS["template"].format(**x) for x in rows.to_dict("records")], top_k=None)
    found = LanguageModel(SST, FILMS, cache=tmp_path / "cache").probabilities(rows)
    for row, answers in enumerate(own):
        assert dict(found.iloc[row]) == pytest.approx(
            {answer["label"]: answer["score"] for answer in answers}, abs=1e-4
        )
    labels = [answers[0]["label"] for answers in own]
    assert (load_model("tree.json").predict(rows) != labels).any()
    assert "the rules are those of the model, not of this tree" in result.stdout
    applied = apply_rules("rules.json", rows)
    assert list(applied["class"]) == labels and set(applied["outcome"]) == {"rule"}
    for rule in load_rules("rules.json"):
        assert (rule.certificate.against, rule.certificate.errors) == ("model", 0)


def test_ctrl_c_gives_a_tree_of_the_sentences_answered(classifier):
    answered = []

    def interrupt(done, total):
        answered.append(done)
        raise KeyboardInterrupt

    model = LanguageModel(classifier, FILMS, progress=interrupt)
    with pytest.raises(Interrupted) as caught:
        trepac(model, model.domain, exhaustive=True)
    tree = caught.value.tree
    assert [tree.queries] == answered and tree.queries < 54 and not tree.certificate.certified


def test_a_bare_pipeline_is_told_that_it_needs_a_study(classifier):
    with pytest.raises(InputError, match=r"LanguageModel\(pipeline, study\)"):
        trepac(classifier, rows_of(FILMS))


def test_a_classifiers_labels_can_be_renamed(classifier):
    study = {**FILMS, "classes": {"liked": ["POSITIVE"], "disliked": ["NEGATIVE"]}}
    assert LanguageModel(classifier, study).predict(rows_of(FILMS)[:2]) == ["liked", "disliked"]


@pytest.mark.parametrize(
    ("model", "study", "message"),
    [
        ("generator", {**JOBS, "template": "<mask> is a {job}."}, "never sees the slots 'job'"),
        ("generator", {**JOBS, "template": "A {job}."}, "<mask> exactly once"),
        ("generator", {**JOBS, "template": "A {job} said s<mask>"}, "joins the last token"),
        ("generator", {**JOBS, "classes": {"a": ["he"], "b": ["he did"]}}, "never the likelier"),
        ("generator", {**JOBS, "slots": {"job": ["<mask>"]}}, "second mask"),
        ("generator", {**JOBS, "slots": {"job": ["old " * 1100]}}, "too long"),
        ("classifier", JOBS, "template without <mask>"),
        ("classifier", {**FILMS, "classes": {"a": ["good"], "b": ["bad"]}}, "share out its labels"),
    ],
    ids=range(8),
)
def test_studies_that_do_not_suit_the_model(model, study, message, request):
    with pytest.raises(InputError, match=message):
        LanguageModel(request.getfixturevalue(model), study).predict(rows_of(study)[:1])


def test_models_that_cannot_be_probed(tmp_path):
    with pytest.raises(InputError, match="it is a causal language model"):
        MaskedLanguageModel(GPT, JOBS, cache=False).predict(rows_of(JOBS))
    config = {"architectures": ["BertForSequenceClassification"], "id2label": {"0": "score"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="gives scores"):
        LanguageModel(tmp_path, FILMS)
    with pytest.raises(InputError, match="a dict cannot be probed"):
        LanguageModel({}, FILMS)
