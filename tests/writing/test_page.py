"""The HTML page in a real browser, and trees as drawings."""

import itertools
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.tree import DecisionTreeClassifier

from extract_rules import InputError, extract, frontier, load_model, render, save, strong_rule
from extract_rules.writing.markup import tag
from extract_rules.writing.tree_sketch import sketch

NAME = '<img src="x.png"> & \\N'
CLASS = "</style><script>document.title = 1</script>"
BOXES = """elements => elements.map(e => {
    const box = e.getBoundingClientRect();
    return [box.left, box.top, box.right, box.bottom];
})"""


@pytest.fixture(scope="module")
def odd_tree():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {NAME: random.integers(9, size=300), "日本語": random.integers(9, size=300)}
    )
    labels = np.where(rows[NAME] + rows["日本語"] > 10, CLASS, "plain")
    return DecisionTreeClassifier(random_state=0).fit(rows, labels), rows


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.mark.parametrize("width", [1200, 375])
def test_the_page_shows_the_rule_the_plot_and_the_tree(browser, odd_tree, tmp_path, width):
    rules = frontier(*odd_tree, label=CLASS, budget=2, holdout=odd_tree[1] + 0.25)
    save(rules, tmp_path / "page.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri(), wait_until="networkidle")

    assert CLASS in page.locator("h2").first.inner_text()
    assert "<img src=" in page.locator(".rule code").last.inner_text()
    assert page.locator("img, script").count() == 0
    assert page.locator("svg.plot .s0 circle").count() == len(rules)
    assert page.locator("svg.plot").is_visible()
    assert page.locator("svg.tree").is_visible()
    assert "Certified with 95% confidence" in page.locator(".note").first.inner_text()
    assert page.locator("svg.tree .leaf").count() == odd_tree[0].get_n_leaves()
    for a, b in itertools.combinations(page.locator(".node rect").evaluate_all(BOXES), 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert complaints == []
    assert requests == [page.url]


def test_a_notebook_gets_a_well_formed_fragment_with_the_curve(odd_tree):
    rule = strong_rule(*odd_tree, label=CLASS)
    root = ElementTree.fromstring(rule._repr_html_())
    assert CLASS in "".join(root.find(".//h2").itertext())
    assert len(root.findall(".//table[@class='terms']/tbody/tr")) == len(rule.terms)
    dots = [dot.text for dot in root.findall(".//circle/title")]
    assert dots[-1] == f"{rule.size} literals: 100%"


def test_following_the_drawn_tree_gives_the_models_class():
    random = np.random.default_rng(1)
    rows = random.choice([1, 2, 3, 4, np.nan], (80, 2))
    tree = DecisionTreeClassifier(random_state=0).fit(rows, random.choice(["a", "b", "c"], 80))
    nodes = sketch(load_model(tree)).nodes
    for row, expected in zip(rows, tree.predict(rows), strict=True):
        node = nodes[0]
        while node.children:
            test = node.text.replace(" is missing", " in gaps").replace(
                " is present", " not in gaps"
            )
            values = {f"x{i}": np.nan if np.isnan(x) else x for i, x in enumerate(row)}
            node = nodes[node.children[0 if eval(test, values | {"gaps": [np.nan]}) else 1]]
        assert node.text == expected


def test_a_deep_tree_is_cut_short_in_the_drawing_only():
    rows = np.arange(1500.0).reshape(-1, 1)
    model = load_model(DecisionTreeClassifier().fit(rows, np.arange(1500) % 2))
    assert "more leaves" in render(model, "html")
    assert render(model, "dot").count("->") == 2 * 1499


def test_graphviz_keeps_names_as_text(odd_tree):
    source = render(load_model(odd_tree[0]), "dot")
    assert source.count("->") == odd_tree[0].tree_.node_count - 1
    assert "&amp; \\\\\\\\N" in source
    if shutil.which("dot"):
        drawn = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True)
        assert f'"{CLASS}"' in "".join(ElementTree.fromstring(drawn.stdout).itertext())


def test_a_forest_has_no_drawing(staff):
    assert 'class="tree"' not in render(extract(*staff), "html")
    with pytest.raises(InputError, match="single tree"):
        render(load_model(staff[0]), "dot")


def test_right_to_left_words_do_not_turn_a_comparison_round():
    assert tag("p", "גיל הלקוח <= 24") == "<p><bdi>גיל הלקוח</bdi> &lt;= 24</p>"
    assert tag("title", "גיל") == "<title>גיל</title>"
