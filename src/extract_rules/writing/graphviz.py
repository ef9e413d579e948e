"""A tree as Graphviz source."""

from extract_rules.logic.tree_sketch import TreeSketch
from extract_rules.wording import counted

# Graphviz reads backslash codes and HTML entities even inside quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render(tree: TreeSketch) -> str:
    lines = ["digraph tree {", '    node [shape=box, style="rounded,filled"];']
    for index, node in enumerate(tree.nodes):
        label = node.text.translate(_ESCAPES)
        if node.samples:
            label += f"\\n{counted(node.samples, 'example')}"
        lines.append(f'    n{index} [label="{label}", fillcolor="{node.colour}"];')
        for child, answer in zip(node.children, ("yes", "no"), strict=False):
            lines.append(f'    n{index} -> n{child} [label="{answer}"];')
    return "\n".join([*lines, "}\n"])
