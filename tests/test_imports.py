"""The layout of the source."""

from graphlib import TopologicalSorter

import pytest


def test_no_module_imports_itself_by_way_of_others():
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("extract_rules", "rule_solvers", cache_dir=None)
    imports = {x: graph.find_modules_directly_imported_by(x) for x in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 400
