from extract_rules.problem.preparation import prepare


def setting_of(model, data=None, **options):
    return prepare(model, data, options).setting
