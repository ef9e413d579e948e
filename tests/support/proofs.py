"""The checker's verdict on a proof."""

from extract_rules.check import checker


def is_accepted(document):
    try:
        checker.check(document)
    except (checker.RejectedError, checker.UnreadableError):
        return False
    return True
