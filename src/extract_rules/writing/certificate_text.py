"""A certificate in plain words."""

from decimal import Decimal

from extract_rules.logic.certificates import Certificate
from extract_rules.logic.rule_record import TargetName
from extract_rules.options import as_flags
from extract_rules.wording import percent, percent_rounded_up, printable


def certificate_text(certificate: Certificate) -> str:
    """One paragraph of plain text: what is promised and on what evidence, or why nothing is."""
    return " ".join(certificate_sentences(certificate))


def certificate_sentences(certificate: Certificate, target: TargetName | None = None) -> list[str]:
    """The same, a sentence at a time. The first is the verdict."""
    if not certificate.certified:
        sentences = [f"Not certified: {certificate.reason or 'no reason was recorded'}."]
    else:
        is_exact = certificate.method == "exhaustive" and certificate.errors == 0
        sentences = [_claim(certificate, target), *_caution(certificate)]
        sentences += [] if is_exact else [_evidence(certificate)]
        if certificate.unseen:
            sentences.append("This rests on your word that the model was not trained on the rows.")
    return [*sentences, *_context(certificate)]


def _claim(certificate: Certificate, target: TargetName | None) -> str:
    other, where = f"the {certificate.against}", certificate.distribution
    if certificate.method == "exhaustive":
        if certificate.errors == 0:
            return f"Certified: it agrees with {other} on every one of {where}."
        share = percent_rounded_up(
            certificate.epsilon if certificate.bound is None else certificate.bound
        )
        return f"Certified: it disagrees with {other} on at most {share} of {where}."
    share = percent_rounded_up(certificate.epsilon)
    promise = {
        "disagreement": f"it disagrees with {other} on at most {share} of {where}",
        "1 - precision": (
            f"among {where}, {other} gives another class to at most {share} of those where the "
            "rule holds"
        ),
        "1 - recall": (
            f"among {where}, the rule fails on at most {share} of those that {other} puts in the "
            "class"
        ),
        "balanced error": (
            f"among {where}, with the class and the rest counting the same, it disagrees with "
            f"{other} on at most {share}"
        ),
    }[certificate.measure]
    if target is not None:
        promise = {
            "disagreement": f"the rule is wrong on at most {share} of {where}",
            "1 - precision": f"among {where}, at most {share} of those that meet it are no case",
            "1 - recall": f"among {where}, the rule misses at most {share} of the cases",
            "balanced error": (
                f"among {where}, with cases and other rows counting the same, the rule is wrong "
                f"on at most {share}"
            ),
        }[certificate.measure]
        promise += f". A case is a row where {printable(target.words)}"
    confidence = (100 - 100 * Decimal(str(certificate.delta))).normalize()
    return f"Certified with {confidence:f}% confidence: {promise}."


def says_little(certificate: Certificate) -> bool:
    """Whether a constant answer would keep the same promise, though there are two answers."""
    constant = certificate.constant_error
    return certificate.certified and bool(constant) and certificate.epsilon >= (constant or 0)


def _caution(certificate: Certificate) -> list[str]:
    if not says_little(certificate):
        return []
    is_plain = certificate.measure == "disagreement" and not certificate.inherited
    constant = (certificate.constant_error or 0) * certificate.examples
    if not is_plain or certificate.errors < round(constant):
        return ["That says little: always giving one answer would stay within this bound too."]
    caution = "That says little: it does no better than always giving one answer."
    if certificate.precision is None and certificate.recall is None:
        return [caution]  # A tree, which takes neither option.
    return [as_flags(f"{caution} For a rare class, try `balanced` or `min_precision`.")]


def _evidence(certificate: Certificate) -> str:
    source = {
        "sample": "examples drawn to grow it",
        "holdout": "held-out examples",
        "exhaustive": "inputs, all of which were asked",
    }[certificate.method]
    opening = "It"
    if certificate.inherited:
        opening = "The rule is equivalent to the surrogate, which"
    return f"{opening} erred on {certificate.errors:,} of the {certificate.examples:,} {source}."


def _context(certificate: Certificate) -> list[str]:
    figures = [
        f"{name} {percent(value)}"
        for name, value in (
            ("precision", certificate.precision),
            ("recall", certificate.recall),
        )
        if value is not None
    ]
    where = "the queried examples" if certificate.inherited else "the examples checked"
    sentences = [f"On {where}: {', '.join(figures)}."] if figures else []
    if certificate.constant_error is not None and certificate.measure == "disagreement":
        wrong = percent(certificate.constant_error)
        sentences.append(f"Always giving one answer would be wrong on {wrong} of {where}.")
    return sentences
