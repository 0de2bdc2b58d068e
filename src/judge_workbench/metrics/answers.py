"""What code can tell of an answer: its overlap with a reference, its citations and its abstentions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from statistics import fmean
from typing import Any, NamedTuple

from judge_workbench.errors import quoted, some
from judge_workbench.metrics.limits import FRAGMENT_SEARCH, common_lengths, within_limits
from judge_workbench.metrics.metric import NO_ANSWER, Family, Metric, Observation, check, mean_score, share
from judge_workbench.metrics.retrieval import gains
from judge_workbench.records import Run
from judge_workbench.records.metrics import Rules

# Scripts without spaces go a character at a time.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"{_UNSPACED}|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+"
# Dropping all punctuation would make -1.5 the same answer as 15.
_NUMBER = r"(?:(?<!\w)-)?(?:\d+|(?<![\w.])\.\d+)(?:[.,]\d+)*(?!\w)"
# These are symbols only in some places: -x, B- and 2-3, but not well-known; C#, 2:3 and !=.
_IN_PLACE = (
    r"-(?:(?<![\w-]-)(?=[\w(])|(?<=\w-)(?![\w-])|(?<=\d-)(?=\d)|(?<=\d -)(?= \d))"
    r"|\#(?<=\w\#)|:(?<=\d:)(?=\d)|!(?==)"
)
_TOKEN = rf"{_NUMBER}|{_LETTERS}|[\p{{Sm}}\p{{Sc}}%‰♭&*/^()\[\]]|{_IN_PLACE}"
# The same for ASCII text in lower case, and several times faster.
_ASCII_WORD = re.compile("[a-z0-9]+")
_ASCII_TOKEN = re.compile(rf"[a-z][a-z0-9]*|(?! )(?:{_NUMBER}|[a-z0-9]+|[+<=>|~$%&*/^()\[\]]|{_IN_PLACE})")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
_SPELT_IN_ASCII = str.maketrans(
    dict.fromkeys("\N{MINUS SIGN}\N{HYPHEN}\N{FIGURE DASH}\N{EN DASH}", "-")
    | {"\N{MULTIPLICATION SIGN}": "*", "\N{FRACTION SLASH}": "/"}
    | {"÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "♯": "#"}
)
# Unicode's plain forms would make 2³ into 23, and 1½ into 11/2.
_EXPONENT = re.compile("(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])")
_FRACTION = re.compile("(?<=[0-9])(?=[¼-¾⅐-⅞])")
_BULLET = re.compile(r"^[ \t]*\* ", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9)*])(\*{1,3})(?![\s*])([^*]+)(?<!\s)\1")
# No operators: the marks in AC/DC, Marks & Spencer and a date.
_JOINER = re.compile(r"[/&](?:(?<=[^\W\d]{2}.)|(?<=[^\W\d]{2} .))(?= ?[^\W\d]{2})")
_DATE = re.compile(r"\b(?:\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4})\b")
_SIGNED_AMOUNT = re.compile(r"-([$£¥€₹])")
_INTERVAL = re.compile(r"[(\[] ?-?[\d.]+, ?-?[\d.]+ ?[)\]]")
_ARTICLES = frozenset({"a", "an", "the"})
_BRACKETS = frozenset("()[]")
_OPERATORS = frozenset("+-*/^<=>|&!#")


class Answer(NamedTuple):
    """A text as exact match and token F1 see it."""

    tokens: list[str]
    currencies: list[str]

    def beside(self, other: "Answer") -> list[str]:
        """The tokens to compare with `other`. A currency counts only if both have one: `$5` is `5`."""
        return self.tokens + self.currencies if other.currencies else self.tokens


def _folded(text: str) -> str:
    """Without differences of case, spacing, thousands separators or Unicode form."""
    if not text.isascii():
        text = _FRACTION.sub(" ", _EXPONENT.sub("^", text))
        text = unicodedata.normalize("NFKC", text).translate(_SPELT_IN_ASCII)
    plain = " ".join(text.casefold().split())
    return _THOUSANDS.sub(lambda found: found[0].replace(",", ""), plain) if "," in plain else plain


def normalised(text: str) -> Answer:
    """Words, numbers and symbols, without articles or Markdown; but an answer such as `A` or `?` is kept."""
    plain = _folded(_EMPHASIS.sub(r"\2", _BULLET.sub("", text)) if "*" in text else text)
    plain = _JOINER.sub(" ", _SIGNED_AMOUNT.sub(r"\1-", plain))
    if "-" in plain or "/" in plain:
        plain = _DATE.sub(lambda date: date[0].replace(date[1] or date[2], " "), plain)
    tokens: list[str] = (_ASCII_TOKEN if plain.isascii() else _for_any_script(_TOKEN)).findall(plain)
    present = set(tokens)
    signs = {each for each in present if len(each) == 1 and unicodedata.category(each) == "Sc"}
    # Brackets group a formula's terms and close an interval. In prose they are punctuation.
    is_prose = present.isdisjoint(_OPERATORS) and not _INTERVAL.search(plain)
    unwanted = signs | _BRACKETS if is_prose else signs
    kept = tokens if present.isdisjoint(unwanted) else [each for each in tokens if each not in unwanted]
    # The `a` of `a+b` or `vitamin A` is a name.
    words = [
        token
        for token, following in zip_longest(kept, kept[1:], fillvalue=")")
        if token not in _ARTICLES or (token == "a" and (following == ")" or following in _OPERATORS))
    ]
    return Answer(words or kept or plain.split(), [each for each in tokens if each in signs] if signs else [])


def _exact_match(answer: Answer, *references: Answer) -> bool:
    return any(answer.beside(each) == each.beside(answer) for each in references)


def _token_f1(answer: Answer, *references: Answer) -> float:
    """Against the best reference."""
    given, best = Counter(answer.tokens + answer.currencies), 0.0
    for each in references:
        wanted = each.beside(answer)
        best = max(best, _f1((Counter(wanted) & given).total(), answer.beside(each), wanted))
    return best


def rouge_l(answer: str, *references: str) -> float:
    """The best F1 of the longest common subsequence of words (Lin, 2004), without stemming."""
    given, wanted = _words(answer), list(map(_words, references))
    if not given:
        plain = _folded(answer)
        return float(
            any(not own and _folded(each) == plain for each, own in zip(references, wanted, strict=True))
        )
    lengths = common_lengths(given, wanted)
    return max(_f1(shared, given, each) for shared, each in zip(lengths, wanted, strict=True))


def _words(text: str) -> list[str]:
    return list((_ASCII_WORD if text.isascii() else _for_any_script(_LETTERS)).findall(text.lower()))


@cache
def _for_any_script(pattern: str) -> Any:
    import regex

    return regex.compile(pattern, regex.VERSION1)


def _f1(shared: int, answer: list[str], reference: list[str]) -> float:
    return 2 * shared / (len(answer) + len(reference)) if answer or reference else 1.0


_Grams = Counter[tuple[str, ...]]

_SARI_TOKEN = re.compile(r"\w+|[^\w\s]")
_LONGEST = 4


def _sari(source: str, rewrite: str, references: list[str]) -> float:
    """From 0 to 1: the mean over 1- to 4-grams of the scores for adding, keeping and deleting."""
    before, after, *others = (_SARI_TOKEN.findall(text.lower()) for text in (source, rewrite, *references))
    scores = []
    for length in range(1, _LONGEST + 1):
        # The references vote, so the source and the rewrite count once for each of them.
        old, new = (_times(_grams([tokens], length), len(others)) for tokens in (before, after))
        wanted = _grams(others, length)
        added, to_add = new.keys() - old.keys(), wanted.keys() - old.keys()
        kept, deleted = old & new, old - new
        scores += [
            2 * len(added & to_add) / (len(added) + len(to_add) or 1),
            _harmonic(_covered(kept, kept & wanted), _covered(old & wanted, kept & wanted)),
            _covered(deleted, deleted - wanted),
        ]
    return fmean(scores)


def _grams(texts: list[list[str]], length: int) -> _Grams:
    return Counter(tuple(text[at : at + length]) for text in texts for at in range(len(text) - length + 1))


def _times(grams: _Grams, factor: int) -> _Grams:
    return Counter({gram: count * factor for gram, count in grams.items()})


def _covered(whole: _Grams, good: _Grams) -> float:
    return fmean(good[gram] / count for gram, count in whole.items()) if whole else 0.0


def _harmonic(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall or 1)


def _measure(run: Run, rules: Rules) -> Iterator[tuple[str, Observation]]:
    checks = run.checks or {}
    if run.output is not None and (run.reference is not None or checks):
        yield from _wording(run, run.output)
    elif run.output is None:
        has_reference = run.reference is not None or checks.get("references")
        yield from ((name, NO_ANSWER) for name in ("exact_match", "token_f1", "rouge_l") if has_reference)
        yield from [("sari", NO_ANSWER)] * bool(has_reference and "rewrite_of" in checks)
        yield from [("fragments", NO_ANSWER)] * bool(checks.get("fragments"))
    if (citations := _citations(run)) is not None:
        yield "citation_accuracy", citations
    if run.abstained is not None:
        yield "abstention_rate", Observation(run.abstained)
        if "should_abstain" in checks:
            problem = (
                "it abstained, and should have answered" if run.abstained else "it should have abstained"
            )
            yield "abstention_accuracy", check(run.abstained == checks["should_abstain"], problem)
    elif "should_abstain" in checks:
        yield "abstention_accuracy", NO_ANSWER


def _wording(run: Run, output: str) -> Iterator[tuple[str, Observation]]:
    checks = run.checks or {}
    if fragments := checks.get("fragments"):
        yield "fragments", within_limits(lambda: _fragments(output, fragments))
    references = [each for each in (run.reference, *checks.get("references", ())) if each is not None]
    if not references:
        return
    answer, wanted = normalised(output), list(map(normalised, references))
    problem = f"it is {quoted(output)}, expected {quoted(references[0])}"
    yield "exact_match", check(_exact_match(answer, *wanted), problem)
    yield "token_f1", Observation(_token_f1(answer, *wanted))
    yield "rouge_l", within_limits(lambda: Observation(rouge_l(output, *references)))
    if "rewrite_of" in checks:
        yield "sari", Observation(_sari(checks["rewrite_of"], output, references))


def _fragments(output: str, fragments: list[str]) -> Observation:
    FRAGMENT_SEARCH.check(len(fragments) * len(output))
    text = _folded(output)
    absent = [quoted(each) for each in fragments if not _contains(text, _folded(each))]
    return check(not absent, f"the answer lacks {some(absent)}")


def _contains(text: str, fragment: str) -> bool:
    """`refund` is in `refunded`, but `no` is not in `not`, nor `4` in `14`, `-4` or `4.5`."""
    if (first := text.find(fragment)) < 0:
        return False
    before = after = ""
    if fragment[:1].isdigit():
        before = r"(?<!\d)(?<!\d[.,])(?<!^-)(?<![\s(]-)"
    elif re.match("[a-z]", fragment):
        before = "(?<![a-z])"
    if fragment[-1:].isdigit():
        after = r"(?!\d|[.,]\d*[1-9])"
    elif re.fullmatch("[a-z]{1,3}", fragment):
        after = "(?![a-z])"
    return re.compile(before + re.escape(fragment) + after).search(text, first) is not None


def _citations(run: Run) -> Observation | None:
    if run.citations is None:
        return None
    cited = run.citations.get("cited", [])
    expected = run.citations.get("expected", None if run.relevant is None else list(gains(run.relevant)))
    if expected is None or (not cited and (run.abstained or not expected)):
        return None
    allowed = set(expected)
    wrong = [each for each in cited if each not in allowed]
    problem = f"it cites {some(wrong)}" if cited else "it cites nothing"
    return check(bool(cited) and not wrong, f"{problem}, expected {some(expected) or 'no source'}")


_REFERENCE = ("output", "reference or checks.references")
_BEST = "With several references, the best one counts."
_WORDING = "It sees wording, not meaning: a paraphrase scores low, and a negation high."

FAMILY = Family(
    "Answers",
    (
        Metric(
            name="fragments",
            title="answers with every expected fragment",
            construct="Whether the answer is correct, as far as its key facts show.",
            rule="Each of `checks.fragments` is in the answer, whatever its case, spacing and thousands "
            "separators. It must start where a word does. A number, or a word of up to three letters, must "
            "be whole.",
            denominator="Runs.",
            caveat="An answer that denies a fragment contains it too.",
            needs=("output", "checks.fragments"),
            summary=share,
            brief=True,
        ),
        Metric(
            name="exact_match",
            title="answers that equal the reference",
            construct="Whether a short answer is right.",
            rule="The words, numbers and symbols are the same, apart from case, English articles, "
            "punctuation and Markdown's emphasis. Signs, decimal points, operators, `%` and a formula's "
            "brackets count, so `>5` is not `<5`, nor `B+` `B-`. A currency sign counts where both texts "
            f"have one: `$5` is `5`, but not `€5`. {_BEST}",
            denominator="Runs.",
            caveat="A right answer in a full sentence fails, as does `1/2` for `0.5`.",
            needs=_REFERENCE,
            summary=share,
            brief=True,
        ),
        Metric(
            name="token_f1",
            title="words shared with the reference (F1)",
            construct="How near the answer is to the reference.",
            rule="Twice the shared words / (words of the answer + of the reference), on the words and "
            f"symbols of `exact_match`. {_BEST}",
            denominator="Runs.",
            caveat=_WORDING,
            needs=_REFERENCE,
            summary=mean_score,
            unit="score",
            brief=True,
        ),
        Metric(
            name="rouge_l",
            title="words shared in order (ROUGE-L)",
            construct="How closely the answer follows the reference.",
            rule="The F1 of the longest common subsequence of lower-case words, without stemming. Scripts "
            f"without spaces go by character. As in the published metric, symbols are dropped. {_BEST}",
            denominator="Runs.",
            caveat=_WORDING,
            needs=_REFERENCE,
            summary=mean_score,
            unit="score",
        ),
        Metric(
            name="sari",
            title="quality of a rewrite's edits (SARI)",
            construct="Whether a simplification adds, keeps and deletes what the references do.",
            rule="The mean over 1- to 4-grams of the F1 of additions, the F1 of what is kept and the "
            "precision of deletions, from 0 to 1, for each run (Xu and others, 2016).",
            denominator="Runs.",
            caveat="An operation that nobody performed scores 0, so even a copy of the reference may not "
            "reach 1. Corpus-level SARI differs.",
            needs=(*_REFERENCE, "checks.rewrite_of"),
            summary=mean_score,
            unit="score",
            brief=True,
        ),
        Metric(
            name="citation_accuracy",
            title="answers that cite only expected sources",
            construct="Whether the answer points to the right evidence.",
            rule="There is a citation, and each is among `citations.expected`, or else among `relevant`.",
            denominator="Runs, less those that cite nothing and either abstain or have no source to cite.",
            caveat="It doesn't check that the source supports the claim.",
            needs=("citations", "citations.expected or relevant"),
            summary=share,
            brief=True,
        ),
        Metric(
            name="abstention_rate",
            title="runs that decline to answer",
            construct="How often the system declines.",
            rule="The run's `abstained` is true.",
            denominator="Runs.",
            caveat="It doesn't say whether declining was right.",
            needs=("abstained",),
            summary=share,
            better=None,
            evaluator="recorded outcome",
        ),
        Metric(
            name="abstention_accuracy",
            title="runs that decline just when they should",
            construct="Whether the system declines out-of-scope and injected questions, and only those.",
            rule="`abstained` equals `checks.should_abstain`.",
            denominator="Runs.",
            caveat="Where few runs call for it, never declining scores well: slice by "
            "`checks.should_abstain`.",
            needs=("abstained", "checks.should_abstain"),
            summary=share,
            evaluator="recorded outcome",
            brief=True,
        ),
    ),
    _measure,
)
