"""Group texts by the words that they use. Nothing here sees a label or a verdict."""

import re
import unicodedata
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer

from judge_workbench.records.slices import FEWEST_TASKS
from judge_workbench.stats.arrays import Floats, Ints

# `\w` leaves out combining marks, which are most of the vowels of Indian scripts.
_MARKS = "".join(chr(code) for code in range(0x300, 0x2000) if unicodedata.category(chr(code))[0] == "M")
_HAN_AND_KANA, _THAI_TO_KHMER = r"\u3040-\u30ff\u4e00-\u9fff", r"\u0e01-\u0edf\u1000-\u103f\u1780-\u17d3"
_HANGUL = r"\uac00-\ud7a3"
_LETTER = rf"[^\W\d_{_HAN_AND_KANA}{_THAI_TO_KHMER}{_HANGUL}]"
_SPACED = re.compile(rf"{_LETTER}(?:{_LETTER}|[{_MARKS}]){{2,}}|[{_HANGUL}]{{2,}}")
# Without spaces, every few characters in a row stand in for a word.
_UNSPACED = re.compile(rf"(?=([{_HAN_AND_KANA}]{{2}}|[{_THAI_TO_KHMER}]{{4}}))")
NO_THEME = "(no theme)"
_MOST_FITTED = 5000
_MOST_CHARACTERS = 4000
_MOST_WORDS = 5000
_WORDS_IN_A_NAME = 3
_FAINT = 0.05


def themes(texts: Sequence[str], clusters: Ints, count: int) -> list[str]:
    """Each text's theme, named by its main words: the strongest of `count` in an NMF of TF-IDF."""
    clipped = [text[:_MOST_CHARACTERS] for text in texts]
    fitted = np.sort(np.random.default_rng(0).permutation(len(texts))[:_MOST_FITTED])
    words = _shared_words([clipped[at] for at in fitted], clusters[fitted])
    count = min(count, len(words), len(fitted))
    if count < 2:
        return [NO_THEME] * len(texts)
    counts = CountVectorizer(analyzer=_words_of, vocabulary=words).transform(clipped)
    matrix = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    model = NMF(count, init="nndsvda", random_state=0, tol=1e-3)
    # Any grouping is a fair one to test, converged or not. An exact fit's residual can round to below 0.
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        strengths = model.fit(matrix[fitted]).transform(matrix) * np.linalg.norm(model.components_, axis=1)
    names = [_name(row, words) for row in model.components_]
    has_words = np.diff(matrix.indptr) > 0
    return [
        names[at] if has else NO_THEME for at, has in zip(strengths.argmax(axis=1), has_words, strict=True)
    ]


def _name(loadings: Floats, words: list[str]) -> str:
    """In the alphabet's order, so that two components with the same main words are one theme."""
    main = np.argsort(-loadings, kind="stable")[:_WORDS_IN_A_NAME]
    return ", ".join(sorted(words[at] for at in main if loadings[at] >= _FAINT * loadings.max()))


def _shared_words(texts: list[str], clusters: Ints) -> list[str]:
    """Those of several tasks but not of nearly all texts. A word of one task would make that task a theme."""
    vectorizer = CountVectorizer(analyzer=_words_of, binary=True)
    if not any(map(_words_of, texts)):
        return []
    used = vectorizer.fit_transform(texts)
    by_task = csr_array((np.ones(len(texts)), (clusters, np.arange(len(texts))))) @ used
    tasks, share = np.asarray((by_task > 0).sum(axis=0)).ravel(), np.asarray(used.mean(axis=0)).ravel()
    kept = np.flatnonzero((tasks >= FEWEST_TASKS) & (share <= 0.8))
    kept = kept[np.argsort(-tasks[kept], kind="stable")[:_MOST_WORDS]]
    return [str(word) for word in vectorizer.get_feature_names_out()[kept]]


def _words_of(text: str) -> list[str]:
    """In any script."""
    spaced = [word for word in _SPACED.findall(text.lower()) if word not in ENGLISH_STOP_WORDS]
    return spaced if text.isascii() else spaced + _UNSPACED.findall(text)
