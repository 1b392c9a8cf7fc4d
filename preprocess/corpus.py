"""From answers to a document-term matrix, and the lexicon that reads later answers the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.preprocess import limits
from surveytopics.preprocess.text.adapting import with_listed_words, with_numbers, with_yes_and_no
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.detection import detect_language
from surveytopics.preprocess.text.languages import AUTO, stop_words, word_list
from surveytopics.preprocess.text.lexicon import Lexicon, readable
from surveytopics.preprocess.text.phrases import PhraseFinder, Spans
from surveytopics.preprocess.text.spelling import propose_corrections, spelling_targets
from surveytopics.preprocess.text.terms import commonest_wordings
from surveytopics.preprocess.text.tokens import Tokens, as_arrow, find_nonanswers, normalise

OOV = "(rare word)"
ANSWERED, BLANK, NONANSWER = "coded", "blank", "nonanswer"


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

    def followed_by(self, other: "Corpus") -> "Corpus":
        """`other` was read with this one's lexicon."""
        starts = np.append(self.starts, other.starts[1:] + self.starts[-1])
        terms, status, unseen = (np.append(getattr(self, n), getattr(other, n)) for n in ("terms", "status", "unseen"))
        return Corpus(terms, starts, status, unseen, self.lexicon)


def count_terms(terms: np.ndarray, starts: np.ndarray, columns: int) -> csr_array:
    counts = csr_array(
        (np.ones(len(terms)), terms.astype(np.int32), starts.astype(np.int32)), (len(starts) - 1, columns)
    )
    counts.sum_duplicates()
    return counts


def build_corpus(texts: Sequence[str], cleaning: Cleaning) -> Corpus:
    """Clean `texts`, learning their language, spelling, phrases and vocabulary."""
    distinct = as_arrow(texts).dictionary_encode()
    text_of_row = distinct.indices.to_numpy()
    repeats = np.bincount(text_of_row, minlength=len(distinct.dictionary))
    detected = cleaning.language == AUTO
    if detected:
        cleaning = replace(cleaning, language=detect_language(distinct.dictionary, repeats))
    cleaning = with_numbers(with_yes_and_no(cleaning, distinct.dictionary, repeats), distinct.dictionary, repeats)
    lexicon = Lexicon(cleaning, language_detected=detected)

    typed, status = _answers(distinct.dictionary, lexicon)
    lexicon = replace(with_listed_words(lexicon, typed, repeats), frequencies=typed.word_counts(repeats))
    # Before spelling repair, which would take a minute over so many.
    kept = sum(count >= cleaning.min_answers and not word.isnumeric() for word, count in lexicon.frequencies.items())
    limits.refuse_beyond(limits.MAX_VOCABULARY, kept, "distinct words", "Prune rare words with --min-answers.")
    lexicon = replace(lexicon, corrections=_corrections(lexicon.frequencies, lexicon))
    words = typed.rewrite(lexicon.corrections)
    keyed, counted = lexicon.keyed(words), lexicon.counted(words)
    learned = _phrases(PhraseFinder(words, keyed, counted, repeats, cleaning.language), lexicon)
    lexicon = replace(lexicon, phrases=lexicon.with_asked_phrases(learned))
    terms = lexicon.terms(words, keyed, counted)

    # The user's terms get a column even if nobody used them, since later answers may.
    found = zip(lexicon.asked, lexicon.term_keys(list(lexicon.asked)), strict=True)
    protected = {keys[0]: text for text, keys in found if len(keys) == 1}
    keys = _prune(_by_text(terms, words), repeats, cleaning, protected)
    wordings = commonest_wordings(terms, words, repeats)
    names = protected | {key: readable(wording, cleaning.language) for key, wording in wordings.items()}
    lexicon = replace(lexicon, keys=keys, vocabulary=[names.get(key, key) for key in keys])
    return _as_columns(_by_text(terms, words), status, lexicon).take(text_of_row)


def read_corpus(texts: Sequence[str], lexicon: Lexicon) -> Corpus:
    """Clean further texts into the columns of an earlier corpus. Each text is read independently of the others."""
    distinct = as_arrow(texts).dictionary_encode()
    typed, status = _answers(distinct.dictionary, lexicon)
    # A new word is judged as if seen once, so that its reading does not depend on the answers beside it.
    new = {word: 1.0 for word in typed.words if word not in lexicon.frequencies}
    words = typed.rewrite(_corrections(new, lexicon))
    terms = lexicon.terms(words, lexicon.keyed(words), lexicon.counted(words))
    return _as_columns(_by_text(terms, words), status, lexicon).take(distinct.indices.to_numpy())


def _answers(texts: pa.Array, lexicon: Lexicon) -> tuple[Tokens, np.ndarray]:
    normalised = normalise(texts, lexicon.cleaning)
    status = np.full(len(texts), ANSWERED, dtype=object)
    if lexicon.cleaning.nonanswers:
        status[find_nonanswers(texts, normalised, lexicon.cleaning)] = NONANSWER
    empty = r"^([\s\pZ\pC]|&nbsp;|</?(p|br|div|span) ?/?>)*$"
    status[pc.match_substring_regex(texts, empty).to_numpy(zero_copy_only=False)] = BLANK
    tokens = lexicon.words(normalised)
    return tokens.keep(np.repeat(status == ANSWERED, np.diff(tokens.starts))), status


def _corrections(doubtful: Mapping[str, float], lexicon: Lexicon) -> dict[str, str]:
    cleaning = lexicon.cleaning
    corrections = dict(lexicon.corrections)
    if cleaning.spelling:
        protected = stop_words(cleaning.language).union(*lexicon.asked.values(), cleaning.extra_stop_words)
        if doubtful := {word: count for word, count in doubtful.items() if word not in protected}:
            targets = spelling_targets(lexicon.frequencies, cleaning.language)
            corrections |= propose_corrections(doubtful, targets, cleaning.language)
    # A user's correction also applies to slips that were repaired to the corrected word.
    corrections = {word: cleaning.corrections.get(target, target) for word, target in corrections.items()}
    return corrections | dict(cleaning.corrections)


def _phrases(finder: PhraseFinder, lexicon: Lexicon) -> dict[str, str]:
    cleaning = lexicon.cleaning
    if not cleaning.phrases:
        return {}
    found = [*finder.collocations(), *(finder.denials() if cleaning.negates else [])]
    replies = {" ".join(lexicon.keys_of(reply.split())) for reply in word_list("nothing", cleaning.language)}
    return {key: key for key in sorted(found) if key not in replies} | finder.compounds()


def _by_text(terms: Spans, words: Tokens) -> Tokens:
    return Tokens(terms.ids, np.searchsorted(terms.begins, words.starts), terms.keys)


def _prune(terms: Tokens, repeats: np.ndarray, cleaning: Cleaning, protected: Mapping[str, str]) -> list[str]:
    """The keys that get a column, commonest first."""
    present = count_terms(terms.ids, terms.starts, len(terms.words)).sign()
    answers = (repeats @ present).tolist()
    most = cleaning.max_share * repeats[np.diff(terms.starts) > 0].sum()
    ranked = sorted((-count, key) for key, count in zip(terms.words, answers, strict=True) if count)
    keys = [key for count, key in ranked if cleaning.min_answers <= -count <= most or key in protected]
    keys += sorted(protected.keys() - set(keys))
    return [*keys, OOV] if cleaning.oov else keys


def _as_columns(terms: Tokens, status: np.ndarray, lexicon: Lexicon) -> Corpus:
    column_of = lexicon.column_of
    columns = np.array([column_of.get(key, -1) for key in terms.words], dtype=np.int32)[terms.ids]
    unseen = np.bincount(terms.texts()[columns < 0], minlength=len(status))
    if lexicon.cleaning.oov:
        columns[columns < 0] = column_of[OOV]
    kept = Tokens(columns, terms.starts, []).keep(columns >= 0)
    return Corpus(kept.ids, kept.starts, status, unseen, lexicon)
