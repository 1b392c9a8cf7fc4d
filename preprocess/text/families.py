"""Word families: a word with its inflections, such as "bus" and "buses"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import combinations

import simplemma
import Stemmer
from rapidfuzz.distance import OSA

from surveytopics.preprocess.text.languages import LANGUAGES, UNSPACED, word_frequencies, word_list


@lru_cache(maxsize=100_000)
def lemma(word: str, language: str) -> str:
    """The dictionary form, in lower case."""
    if language in UNSPACED or not word.isalpha() or len(word) < 3 or word in word_list("own_meaning", language):
        return word.lower()
    if language == "en":
        return _english_lemma(word)
    # The dictionary holds German nouns with their capital, and nouns matter most in an answer.
    found = simplemma.lemmatize(word.title() if language == "de" else word, language).lower()
    return found if found.isalpha() else word


def _english_lemma(word: str) -> str:
    """The dictionary's lemma, checked against how common words are, since it also has old spellings ("playe")."""
    found, frequencies = simplemma.lemmatize(word, "en").lower(), word_frequencies("en")
    if found == word and word.endswith("s"):
        found = simplemma.lemmatize(word.title(), "en").lower()
    if found == word and len(word) > 3 and word[-1] == "s" and word[-2] not in "aisu":
        return word if simplemma.is_known(word, "en") else word[:-1]
    if found[0] != word[0] or not found.isalpha():
        return word  # nobody who types "good" expects "better"
    if found != word and found.endswith("ing"):
        return lemma(found, "en")  # "shootings" goes where "shooting" goes
    least = frequencies.get(word, 0) / 30
    regular = re.fullmatch(r"(.*[aeiouy].*?)(ing|ed|es)", word)
    if not regular or (regular[2] != "ing" if found == word else frequencies.get(found, 0) > least):
        return found
    stem = regular[1]
    bases = [stem, f"{stem}e", re.sub(r"(.)\1$", r"\1", stem)]
    if regular[2] == "es":
        bases.append(re.sub("v$", "fe", stem))
    elif (verb := simplemma.lemmatize(f"{stem}ed", "en")) in bases and frequencies.get(verb, 0) > least:
        return verb
    base = max(bases, key=lambda base: frequencies.get(base, 0) if len(base) > 2 else 0)
    return base if frequencies.get(base, 0) > least else found


def stems(words: Sequence[str], language: str) -> list[str]:
    """Snowball stems, which also join words that are derived from each other."""
    if language in UNSPACED:
        return list(words)
    known = word_frequencies(language)
    # Snowball takes only the s off "gases" and "viruses".
    words = [w[:-2] if w.endswith("ses") and w[:-2] in known and w[:-1] not in known else w for w in words]
    return [
        stem or word for word, stem in zip(words, Stemmer.Stemmer(LANGUAGES[language], 0).stemWords(words), strict=True)
    ]


def roots(keys: Sequence[str], language: str) -> list[str]:
    """For each term's key, a key that its relatives share, such as "economy", "economic" and "economics"."""
    words = sorted({word for key in keys for word in key.split()} - word_list("own_meaning", language))
    stem_of = dict(zip(words, stems(words, language), strict=True))
    # Snowball keeps apart long stems that differ by a last vowel or by -ist (biologi, biolog; cycl, cyclist).
    endings, found = ("ist", "i") if language == "en" else ("a", "e", "i", "o"), set(stem_of.values())
    shortened = ((stem, stem.removesuffix(ending)) for stem in found for ending in endings)
    joins = {stem: short for stem, short in shortened if short != stem and len(short) >= 6 and short in found}
    root_of = {word: joins.get(stem, stem) for word, stem in stem_of.items()}
    return [" ".join(root_of.get(word, word) for word in key.split()) for key in keys]


def words_kept_apart(keywords: Iterable[Sequence[str]], language: str) -> list[str]:
    """The words that alone tell two keywords apart, although they are of one family."""
    alike = defaultdict(set)
    for words in keywords:
        alike[tuple(lemma(word, language) for word in words)].add(tuple(word.lower() for word in words))
    pairs = (pair for group in alike.values() for pair in combinations(group, 2))
    return sorted(
        {word for pair in pairs for words in zip(*pair, strict=True) if len(set(words)) > 1 for word in words}
    )


def family_keys(words: Iterable[str], apart: Iterable[str], language: str) -> list[str]:
    """Each word's lemma. In a family that is split among words kept `apart`, it is the nearest of those."""
    heads = defaultdict(list)
    for word in apart:
        heads[lemma(word, language)].append(word)
    keys = []
    for word in words:
        key = lemma(word, language)
        keys.append(min((OSA.distance(word, head), head) for head in heads[key])[1] if key in heads else key)
    return keys
