"""From answers to a document-term matrix, and the lexicon that reads later answers the same way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.preprocess import limits
from surveytopics.preprocess.text import languages
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.phrases import find_phrases, join_phrases, open_compounds, phrase_names
from surveytopics.preprocess.text.spelling import propose_corrections, spelling_targets
from surveytopics.preprocess.text.tokens import BREAK, Tokens, as_arrow, find_nonanswers, normalise, split

OOV = "(rare word)"
ANSWERED, BLANK, NONANSWER = "coded", "blank", "nonanswer"


@dataclass(frozen=True)
class Lexicon:
    """What cleaning learned from a corpus. Every field is plain JSON."""

    cleaning: Cleaning
    frequencies: Mapping[str, float] = field(default_factory=dict)  # of each word as it was typed
    corrections: Mapping[str, str] = field(default_factory=dict)
    families: Mapping[str, str] = field(default_factory=dict)  # stems that join another stem's family
    phrases: Mapping[str, str] = field(default_factory=dict)  # "stem stem" -> its term's key
    keys: Sequence[str] = ()  # the stem or stems behind each column of the matrix
    vocabulary: Sequence[str] = ()  # each column as a readable word


@dataclass(frozen=True, eq=False)
class Corpus:
    """Answer `d` is the columns `terms[starts[d]:starts[d + 1]]`, in the order in which it names them."""

    terms: np.ndarray
    starts: np.ndarray
    status: np.ndarray  # ANSWERED, BLANK or NONANSWER; only the first has terms
    unseen: np.ndarray  # per answer, the number of its words that have no column
    lexicon: Lexicon

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.lexicon.vocabulary

    @property
    def wordless(self) -> np.ndarray:
        """The answers of which cleaning left nothing."""
        return (self.status == ANSWERED) & (np.diff(self.starts) == 0)

    @cached_property
    def counts(self) -> csr_array:
        return count_terms(self.terms, self.starts, len(self.vocabulary))

    def take(self, rows: np.ndarray) -> "Corpus":
        answers = pa.LargeListArray.from_arrays(self.starts.astype(np.int64), self.terms).take(rows)
        return Corpus(
            answers.flatten().to_numpy(), answers.offsets.to_numpy(), self.status[rows], self.unseen[rows], self.lexicon
        )


def count_terms(terms: np.ndarray, starts: np.ndarray, columns: int) -> csr_array:
    counts = csr_array(
        (np.ones(len(terms)), terms.astype(np.int32), starts.astype(np.int32)), (len(starts) - 1, columns)
    )
    counts.sum_duplicates()
    return counts


def build_corpus(texts: Sequence[str], cleaning: Cleaning) -> Corpus:
    """Clean `texts`, learning spelling, word families, phrases and the vocabulary from them."""
    return _clean(texts, Lexicon(cleaning), learn=True)


def read_corpus(texts: Sequence[str], lexicon: Lexicon) -> Corpus:
    """Clean further texts into the columns of an earlier corpus. Each text is read independently of the others."""
    return _clean(texts, lexicon, learn=False)


def _clean(texts: Sequence[str], lexicon: Lexicon, *, learn: bool) -> Corpus:
    cleaning = lexicon.cleaning
    distinct = as_arrow(texts).dictionary_encode()
    text_of_row = distinct.indices.to_numpy()
    repeats = np.bincount(text_of_row, minlength=len(distinct.dictionary))
    tokens, status = _answers(distinct.dictionary, cleaning)

    typed = tokens.word_counts(repeats)
    if learn:
        lexicon = replace(lexicon, frequencies=typed)
    corrections = _corrections(typed, lexicon, learn=learn)
    spelled = tokens.rewrite(corrections)
    words, joinable, places = _content_words(spelled, cleaning)

    used = words.word_counts(repeats)
    stems = dict(zip(used, _stems(used, cleaning), strict=True))
    if learn:
        lexicon = replace(lexicon, corrections=corrections, families=_related_stems(set(stems.values()), cleaning))
    key_of = {word: lexicon.families.get(stem, stem) for word, stem in stems.items()}
    keyed = words.rewrite(key_of)

    if learn:
        lexicon = replace(lexicon, phrases=_phrases(keyed, words, joinable, repeats, lexicon))
    pairs = {(pair.split()[0], pair.split()[1]): key for pair, key in lexicon.phrases.items()}
    terms, first = join_phrases(keyed, joinable, pairs)

    if learn:
        protected = _protected_terms(lexicon)
        names = protected | phrase_names(keyed, first, spelled, places, pairs) | _commonest_forms(used, key_of)
        keys = _prune(terms, repeats, cleaning, protected)
        lexicon = replace(lexicon, keys=keys, vocabulary=[names.get(key, key) for key in keys])
    return _as_columns(terms, status, lexicon).take(text_of_row)


def _answers(texts: pa.Array, cleaning: Cleaning) -> tuple[Tokens, np.ndarray]:
    normalised = normalise(texts, cleaning)
    status = np.full(len(texts), ANSWERED, dtype=object)
    if cleaning.nonanswers:
        status[find_nonanswers(texts, normalised, cleaning)] = NONANSWER
    status[pc.match_substring_regex(texts, r"^[\s\pZ\pC]*$").to_numpy(zero_copy_only=False)] = BLANK
    tokens = split(normalised)
    return tokens.keep(np.repeat(status == ANSWERED, np.diff(tokens.starts))), status


def _corrections(typed: Mapping[str, float], lexicon: Lexicon, *, learn: bool) -> dict[str, str]:
    cleaning = lexicon.cleaning
    corrections = dict(lexicon.corrections)
    if cleaning.spelling:
        protected = {
            *languages.stop_words(cleaning.language),
            *" ".join(cleaning.keep_words + cleaning.extra_phrases).split(),
        }
        # A new word is judged as if seen once, so that its reading does not depend on the answers beside it.
        doubtful = typed if learn else {word: 1.0 for word in typed if word not in lexicon.frequencies}
        doubtful = {word: count for word, count in doubtful.items() if word not in protected}
        if doubtful:
            targets = spelling_targets(lexicon.frequencies, cleaning.language)
            corrections |= propose_corrections(doubtful, targets, cleaning.language)
    # A user's correction also applies to slips that were repaired to the corrected word.
    corrections = {word: cleaning.corrections.get(target, target) for word, target in corrections.items()}
    return corrections | dict(cleaning.corrections)


def _content_words(tokens: Tokens, cleaning: Cleaning) -> tuple[Tokens, np.ndarray, np.ndarray]:
    """The tokens that count, whether each may form a phrase with the next, and where each stood before."""
    dropped = {BREAK, *cleaning.extra_stop_words}
    if cleaning.stop_words:
        dropped |= languages.stop_words(cleaning.language) | {word for word in tokens.words if len(word) == 1}
    if cleaning.filler:
        dropped |= languages.word_list("filler", cleaning.language)
    if cleaning.remove_numbers:
        dropped |= {word for word in tokens.words if word.isnumeric()}
    dropped -= set(cleaning.keep_words)
    counted = np.array([word not in dropped for word in tokens.words], dtype=bool)[tokens.ids]
    places = np.flatnonzero(counted)
    clauses = np.cumsum(np.array([word == BREAK for word in tokens.words], dtype=bool)[tokens.ids], dtype=np.int32)
    clauses = (clauses + tokens.texts())[places]
    joinable = np.zeros(len(places), dtype=bool)
    joinable[:-1] = (np.diff(clauses) == 0) & (np.diff(places) <= 2)  # one stop word may stand between
    return tokens.keep(counted), joinable, places


def _stems(words: Iterable[str], cleaning: Cleaning) -> list[str]:
    words = list(words)
    if not cleaning.families:
        return words
    return [stem or word for word, stem in zip(words, languages.stem(words, cleaning.language), strict=True)]


def _related_stems(stems: set[str], cleaning: Cleaning) -> dict[str, str]:
    """Snowball keeps apart long stems that differ by a last vowel or by -ist (biologi, biolog; cycl, cyclist)."""
    if not cleaning.families:
        return {}
    endings = ("ist", "i") if cleaning.language == "en" else ("a", "e", "i", "o")
    shortened = ((stem, stem.removesuffix(ending)) for stem in sorted(stems) for ending in endings)
    return {stem: short for stem, short in shortened if short != stem and len(short) >= 6 and short in stems}


def term_keys(texts: Sequence[str], lexicon: Lexicon) -> list[list[str]]:
    """For each keyword or phrase that a user typed, the keys of its words."""
    if not texts:
        return []
    tokens = split(normalise(as_arrow(texts), lexicon.cleaning))
    words, _, _ = _content_words(tokens.rewrite(dict(lexicon.corrections)), lexicon.cleaning)
    keys = [lexicon.families.get(stem, stem) for stem in _stems(words.words, lexicon.cleaning)]
    return [[keys[position] for position in words.ids[start:end]] for start, end in pairwise(words.starts)]


def _phrases(
    keyed: Tokens, words: Tokens, joinable: np.ndarray, repeats: np.ndarray, lexicon: Lexicon
) -> dict[str, str]:
    cleaning = lexicon.cleaning
    pairs = find_phrases(keyed, joinable, repeats) if cleaning.phrases else []
    asked = term_keys(cleaning.extra_phrases, lexicon)
    pairs += [(keys[0], keys[1]) for keys in asked if len(keys) == 2]
    phrases = {f"{a} {b}": f"{a} {b}" for a, b in pairs}
    return phrases | open_compounds(keyed, words, joinable, repeats) if cleaning.phrases else phrases


def _commonest_forms(frequencies: Mapping[str, float], key_of: Mapping[str, str]) -> dict[str, str]:
    return {key_of[word]: word for word in sorted(frequencies, key=lambda word: (frequencies[word], -len(word), word))}


def _protected_terms(lexicon: Lexicon) -> dict[str, str]:
    """The user's words and phrases by key. They get a column even if nobody used them, since later answers may."""
    asked = [*lexicon.cleaning.keep_words, *lexicon.cleaning.extra_phrases]
    keys = (" ".join(keys) if len(keys) <= 2 else "" for keys in term_keys(asked, lexicon))
    return {lexicon.phrases.get(key, key): word for key, word in zip(keys, asked, strict=True) if key}


def _prune(terms: Tokens, repeats: np.ndarray, cleaning: Cleaning, protected: Mapping[str, str]) -> list[str]:
    """The keys that get a column, commonest first."""
    present = count_terms(terms.ids, terms.starts, len(terms.words)).sign()
    answers = (repeats @ present).tolist()
    most = cleaning.max_share * repeats[np.diff(terms.starts) > 0].sum()
    ranked = sorted((-count, key) for key, count in zip(terms.words, answers, strict=True) if count)
    keys = [key for count, key in ranked if cleaning.min_answers <= -count <= most or key in protected]
    keys += sorted(protected.keys() - set(keys))
    limits.refuse_beyond(limits.MAX_VOCABULARY, len(keys), "distinct words", "Prune rare words with --min-answers.")
    return [*keys, OOV] if cleaning.oov else keys


def _as_columns(terms: Tokens, status: np.ndarray, lexicon: Lexicon) -> Corpus:
    column_of = {key: column for column, key in enumerate(lexicon.keys)}
    columns = np.array([column_of.get(key, -1) for key in terms.words], dtype=np.int32)[terms.ids]
    unseen = np.bincount(terms.texts()[columns < 0], minlength=len(status))
    if lexicon.cleaning.oov:
        columns[columns < 0] = column_of[OOV]
    kept = Tokens(columns, terms.starts, []).keep(columns >= 0)
    return Corpus(kept.ids, kept.starts, status, unseen, lexicon)
