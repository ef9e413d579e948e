"""Send a question about the given rows to the search that answers it."""

from extract_rules.problem.setting import Setting
from extract_rules.search.finding import Finding
from extract_rules.search.language import language_of
from extract_rules.search.question import Question
from extract_rules.search.rows.budget import traded_on_rows
from extract_rules.search.rows.exact import strong_on_rows
from extract_rules.search.rows.left import left_on_rows
from extract_rules.search.rows.right import right_on_rows
from extract_rules.search.rows.row_question import RowQuestion
from extract_rules.search.rows.short import short_on_rows
from extract_rules.trees.target import Target
from rule_solvers.clock import Clock


def answer_on_rows(
    setting: Setting, question: Question, target: Target, clock: Clock
) -> list[Finding]:
    if question.knee:
        return [short_on_rows(setting, question, target, clock)]
    on_rows = RowQuestion(setting, target, language_of(setting, question), question.trades_size)
    if question.trades_size:
        return traded_on_rows(on_rows, question, clock)
    if question.weak == "left":
        return [left_on_rows(on_rows, question, clock)]
    if question.weak == "right":
        return right_on_rows(on_rows, question, clock)
    return [strong_on_rows(on_rows, question, clock)]
