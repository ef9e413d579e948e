"""Read the rules of TE2Rules and of wittgenstein's RIPPER, which were given columns x0, x1, ..."""


def plainly_named(rows):
    """TE2Rules takes only letters, digits and underscores in a name."""
    return rows.set_axis([f"x{index}" for index in range(rows.shape[1])], axis=1)


def te2rules_terms(rules):
    """Each rule is text such as "x0 <= 1.5 & x3 > 2.0"."""
    return [
        [(int(name[1:]), op, float(value)) for name, op, value in map(str.split, rule.split("&"))]
        for rule in rules
    ]


def ripper_terms(ruleset):
    return [
        [test for cond in rule.conds for test in ripper_tests(int(cond.feature[1:]), cond.val)]
        for rule in ruleset.rules
    ]


def ripper_tests(column, value):
    """A value is one test. So is a bin "<a" or ">a", but "a - b" is two, as for every method."""
    if not isinstance(value, str):
        return [(column, "==", float(value))]
    if value[0] in "<>":
        # Bins include their upper ends, whatever their names say.
        return [(column, "<=" if value[0] == "<" else ">", float(value[1:]))]
    low, high = map(float, value.split(" - "))
    return [(column, ">", low), (column, "<=", high)]
