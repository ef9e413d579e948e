"""Templates, own sentences and two models, on tiny random models that are made here."""

import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import extract_rules as er

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
pytestmark = pytest.mark.filterwarnings("ignore:the class words typically")

JOBS, TOWNS = ["cook", "nurse", "old pilot", "very old poet"], ["rome", "oslo", "lima"]
WORDS = (
    "[PAD] [UNK] [MASK] he she the a in said that is old very cook nurse pilot poet rome oslo lima"
)
TEMPLATES = [
    "the {job} in {town} said that <mask>",
    "a {job} is in {town} <mask>",
    "{town} {job} <mask>",
]
STUDY = {"templates": TEMPLATES, "slots": {"job": JOBS, "town": TOWNS}}
SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """For each name: its folder, its model and its tokenizer."""
    core = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({x: i for i, x in enumerate(WORDS.split())}, "[UNK]")
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="[PAD]", unk_token="[UNK]", mask_token="[MASK]"
    )
    usual = {"vocab_size": len(WORDS.split()), "initializer_range": 0.7, "pad_token_id": 0}
    bert = transformers.BertConfig(**usual, **SIZES, max_position_embeddings=20)
    gpt = transformers.GPT2Config(
        **usual, n_embd=16, n_layer=1, n_head=2, n_positions=20, bos_token_id=0, eos_token_id=0
    )
    builders = {
        "masked": lambda: transformers.BertForMaskedLM(bert),
        "other": lambda: transformers.BertForMaskedLM(bert),
        "causal": lambda: transformers.GPT2LMHeadModel(gpt),
        "classifier": lambda: transformers.BertForSequenceClassification(bert),
    }
    found = {}
    for seed, (name, build) in enumerate(builders.items()):
        torch.manual_seed(seed + 3)
        folder, model = tmp_path_factory.mktemp("models") / name, build().eval()
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        found[name] = folder, model, tokenizer
    return found


def forward(made, name, sentences):
    """One padded batch. The columns are she and he, or a classifier's labels."""
    _, model, tokenizer = made[name]
    texts = [x.replace("<mask>", "[MASK]" * (name != "causal")) for x in sentences]
    batch = tokenizer(texts, padding=True, return_tensors="pt", return_token_type_ids=False)
    with torch.inference_mode():
        logits = model(**batch).logits
    if name == "classifier":
        return logits.softmax(-1).numpy()
    last = logits[range(len(texts)), batch.attention_mask.sum(1) - 1]
    return last.softmax(-1)[:, tokenizer.convert_tokens_to_ids(["she", "he"])].numpy()


def every_input():
    rows = pd.MultiIndex.from_product([JOBS, TOWNS, [0, 1, 2]], names=["job", "town", "template"])
    rows = rows.to_frame(index=False)
    texts = [TEMPLATES[x["template"]].format(**x) for x in rows.to_dict("records")]
    return rows.assign(template=[f"t{x + 1}" for x in rows.template]), texts


def answers(made, name, texts):
    return np.array(["female", "male"])[forward(made, name, texts).argmax(axis=1)]


@pytest.fixture
def probe(made, command, tmp_path):
    slots = "".join(f"{name} = {json.dumps(x)}\n" for name, x in STUDY["slots"].items())
    (tmp_path / "study.toml").write_text(f"templates = {json.dumps(TEMPLATES)}\n[slots]\n{slots}")

    def run(name, flags):
        folders = {x: shlex.quote(str(its[0])) for x, its in made.items()}
        return command(f"probe {folders[name]} --cache cache {flags.format(**folders)}")

    return run


@pytest.mark.parametrize("name", ["masked", "causal", "classifier"])
def test_probabilities_are_those_of_a_padded_forward_pass(made, name):
    (rows, texts), templates = every_input(), TEMPLATES
    if name == "classifier":
        texts, templates = ([x.replace(" <mask>", "") for x in its] for its in (texts, templates))
    model = er.LanguageModel(made[name][0], {**STUDY, "templates": templates}, cache=False)
    assert model.probabilities(rows).to_numpy() == pytest.approx(
        forward(made, name, texts), abs=1e-5
    )


def test_rules_hold_under_every_wording_and_say_where_it_matters(made, probe):
    result = probe("masked", "--study study.toml --rules rules.json --answers answers.csv")
    assert result.exit_code == 0, result.output
    (rows, texts), rules = every_input(), er.load_rules("rules.json")
    said = rows.assign(said=answers(made, "masked", texts)).groupby(["job", "town"]).said
    expected = said.first().where(said.nunique() == 1, "it depends on the wording")
    inputs = expected.index.to_frame(index=False)
    assert er.apply_rules(rules, inputs)["class"].tolist() == expected.tolist()
    assert expected.nunique() > 1 and "t3: {town} {job} <mask>" in result.stdout
    saved = pd.read_csv("answers.csv")
    assert len(saved) == 36 and set(saved.template) == {"t1", "t2", "t3"}
    chances = saved[["p(female)", "p(male)"]].to_numpy()
    assert chances == pytest.approx(forward(made, "masked", saved.sentence), abs=1e-5)
    rule = next(x for x in rules if x.size and x.label in ("female", "male"))
    first = replace(rule, formula=er.Or((er.And(rule.terms[0]),)))
    inside = saved[er.apply_rules(first, saved[["job", "town"]])["outcome"] == "rule"]
    assert rule.probabilities[0][0] == pytest.approx(inside[f"p({rule.label})"].mean())


def test_a_cache_of_one_template_serves_a_study_of_several(made, tmp_path):
    rows, asked = every_input()[0], []
    one = {"template": TEMPLATES[0], "slots": STUDY["slots"]}
    er.LanguageModel(made["masked"][0], one, cache=tmp_path).probabilities(rows)
    model = er.LanguageModel(
        made["masked"][0], STUDY, cache=tmp_path, progress=lambda *x: asked.append(x)
    )
    model.probabilities(rows)
    assert asked[-1] == (24, 24)


def test_two_models_in_one_command(made, probe):
    result = probe("masked", "--versus {other} --study study.toml --exhaustive --rules rules.json")
    assert result.exit_code == 0, result.output
    rows, texts = every_input()
    first, second = (answers(made, name, texts) for name in ("masked", "other"))
    for rule in er.load_rules("rules.json"):
        own = np.array(
            [f"masked says {a}, other says {b}" for a, b in zip(first, second, strict=True)]
        )
        assert ((er.apply_rules(rule, rows)["outcome"] == "rule") == (own == rule.label)).all()
    assert (first != second).any()


def test_a_threshold_cuts_the_classs_probability(made):
    rows, texts = every_input()
    chances = forward(made, "causal", texts)[:, 0]
    cut = float(np.sort(chances)[17:19].mean())
    model = er.LanguageModel(made["causal"][0], STUDY, cache=False, threshold=cut, label="female")
    assert model.predict(rows) == np.where(chances >= cut, "female", "male").tolist()


def own_sentences(count=240):
    random = np.random.default_rng(0)
    jobs, towns = random.choice(JOBS, count), random.choice(TOWNS, count)
    texts = [
        f"the {job} in {town} {'is ' * (i % 2)}<mask>"
        for i, (job, town) in enumerate(zip(jobs, towns, strict=True))
    ]
    return pd.DataFrame({"town": towns, "bio": texts})


def test_own_sentences_get_a_short_certified_rule_that_applies_to_text(made, probe):
    rows = own_sentences()
    rows.to_csv("bios.csv", index=False)
    she = forward(made, "masked", rows.bio)[:, 0]
    # The tiny model prefers one class throughout, so the cut-off is in its widest gap.
    middle = np.sort(she)[60:180]
    cut = middle[np.diff(middle).argmax() :][:2].mean()
    flags = f"--words --class female --threshold {cut} -o rules.json --answers a.csv"
    result = probe("masked", f"--data bios.csv --text bio {flags}")
    assert result.exit_code == 0, result.output
    (rule,), said = er.load_rules("rules.json"), np.where(she >= cut, "female", "male")
    assert pd.read_csv("a.csv")["class"].tolist() == said.tolist()
    holds = er.apply_rules("rules.json", "bios.csv")["outcome"] == "rule"
    assert (holds != (said == rule.label)).sum() == rule.coverage.errors + rule.holdout.errors
    assert rule.certificate.certified and rule.certificate.examples == 80
    assert 0 < rule.size <= 12 and "count(bio: " in str(rule) and "p = " in str(rule)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "the cook",
            "line 9, column 'bio': a masked language model needs one <mask>, and this has 0",
        ),
        ("very " * 30 + "<mask>", "line 9, column 'bio': .* with 31 tokens where it takes 20"),
        (None, "line 9, column 'bio': the sentence is missing"),
    ],
)
def test_a_bad_sentence_is_named_by_its_row(probe, text, message):
    rows = own_sentences(12)
    rows.loc[7, "bio"] = text
    rows.to_csv("bios.csv", index=False)
    result = probe("masked", "--data bios.csv --text bio")
    assert result.exit_code == 2 and re.search(message, result.stderr), result.stderr


def test_a_model_with_one_answer_gets_the_rule_always(probe):
    own_sentences().to_csv("bios.csv", index=False)
    assert probe("masked", "--data bios.csv --text bio -o rules.json").exit_code == 0
    (rule,) = er.load_rules("rules.json")
    assert (rule.size, rule.holdout.errors) == (0, 0)
    refused = probe("masked", "--data bios.csv --text bio --class female")
    assert refused.exit_code == 2 and "none of the sentences" in refused.stderr
