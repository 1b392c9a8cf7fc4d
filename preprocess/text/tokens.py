"""Texts as runs of numbered words, so that later steps work on each distinct word once."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.languages import AUTO, UNSPACED, tokenize, word_list

BREAK = "."  # stands for any punctuation that a phrase cannot span
EMOJI = "\U0001f000-\U0001faff\u231a-\u23ff\u2600-\u27bf\u2b50"

_HTML_BLOCK = r"</?(br|p|div|li|ul|ol|tr|td|table|h\d|hr|body|html|blockquote)(\s[^<>]*)?/?>|<!--.*?-->|_x000d_"
_HTML_CODE = r"(?s:<style\b.*?</style>|<script\b.*?</script>)"
_HTML_INLINE = r"</?(a|b|i|u|em|strong|span|font|sub|sup|img|o:p)(\s+[\w-]+=[^<>]*)?\s*/?>"
_REDACTION = (
    r"[\[<{(][^\[\]<>{}()]{0,40}(redact|unreadable|illegible|inaudible)[^\[\]<>{}()]{0,40}[\]>})]"
    r"|\[[^\[\]]{0,40}\bremoved\]|\[(redact|remov|char\()[^\]]*\]?|\bx{3,}\b"
)
_PROBE = r"\((ae|ao|p|probe|we|wm|tm)\)|[/\\]+ ?(ae|ao|we ?/|wm|tm|pns)\b|[/\\]+ ?(anything|what) else\b"
_CLOSING_REPLY = r"(\pL[^\pL]*)([/\\.]|\s\s)\s*(no|nope|none|nothing( else| more)?|that.?s (it|all)|dk|rf)[^\pL\pN]*$"
_MISSING_CODE = (
    r"(?i)^\s*-\d{1,3}(\.0+)?\s*$|^\s*-\d{1,2}\. \pL|^[\pP\s]+$|^\s*(#(n/a|null!|name\?|value!|ref!)|x{3,})\s*$"
    r"|^\s*(-\d{1,2}|9[6-9]|99[6-9])\W{1,3}(refus|don.?t know|inapplicable|missing|not asked|no answer|error)"
)
_FIGURE_SLASH = "\u2044"  # holds "9/11" and "24/7" together while other slashes become BREAKs
_AMPERSAND, _POINT = "\ua7fc", "\ua7fd"  # unused letters, which likewise hold "H&M" and "2.5" together
_SPELLED_NUMBERS = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
_UNWRITTEN = "'\u200c\u200d\ufe0f\u00ad\U0001f3fb-\U0001f3ff"  # apostrophes, joiners and skin tones
_PIECE = re.compile(rf"\d+{_FIGURE_SLASH}\d+|[\U0001f1e6-\U0001f1ff]{{2}}|[{EMOJI}$€£%]|^[a-z][+#]+$|[^{EMOJI}$€£%+#]+")


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text `t` is `words[ids[starts[t]:starts[t + 1]]]`."""

    ids: np.ndarray
    starts: np.ndarray
    words: list[str]

    def texts(self) -> np.ndarray:
        """The text that each token belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def frequencies(self, repeats: np.ndarray) -> np.ndarray:
        """How often each word occurs, when each text is given `repeats` times."""
        return np.bincount(self.ids, np.repeat(repeats, np.diff(self.starts)), len(self.words))

    def word_counts(self, repeats: np.ndarray) -> dict[str, float]:
        """The frequencies of the words that occur, by word."""
        counts = zip(self.words, self.frequencies(repeats).tolist(), strict=True)
        return {word: count for word, count in counts if count and word and word != BREAK}

    def among(self, words: Iterable[str]) -> np.ndarray:
        """Whether each token is one of `words`."""
        wanted = set(words)
        return np.array([word in wanted for word in self.words], dtype=bool)[self.ids]

    def keep(self, kept: np.ndarray) -> "Tokens":
        return Tokens(self.ids[kept], np.concatenate([[0], np.cumsum(kept)])[self.starts], self.words)

    def rewrite(self, replacements: Mapping[str, str]) -> "Tokens":
        """Replace words, each by any number of words."""
        numbers: dict[str, int] = {}
        parts = [
            [numbers.setdefault(part, len(numbers)) for part in replacements.get(word, word).split()]
            for word in self.words
        ]
        pieces = pa.array(parts, pa.large_list(pa.int32())).take(self.ids)
        return Tokens(pieces.flatten().to_numpy(), pieces.offsets.to_numpy()[self.starts], list(numbers))

    def joined(self) -> pa.Array:
        """Each text's words, separated by spaces."""
        words = pa.LargeListArray.from_arrays(self.starts.astype(np.int64), as_arrow(self.words).take(self.ids))
        return pc.binary_join(words, pa.scalar(" ", pa.large_string()))


def normalise(texts: pa.Array, cleaning: Cleaning, *, dashes_break: bool = False) -> pa.Array:
    """Words and BREAKs, separated by spaces. All are in lower case but acronyms that spell a stop word."""
    language = _language(cleaning)
    if cleaning.repair_accents:
        texts = where(texts, r"[^\x00-\x7f]|&#?\w+;", _repair_garbled)
    texts = where(texts, "[&·]", _with_signs_held)
    texts = _replace(texts, r"\s[-–—&+•]+\s|\r", f" {BREAK} ") if dashes_break else texts
    if cleaning.remove_marks:
        texts = _replace(without_marks(texts), f"(?i){_CLOSING_REPLY}", r"\1")
    else:
        texts = without_contacts(texts)
    texts = _lower(texts, language)
    if cleaning.parse_numbers:
        texts = _with_whole_numbers(texts, language)
    texts = _replace(texts, r"\b([a-z])\.([a-z])\b(?:\.([a-z])\b)?", r"\1\2\3")
    texts = _replace(texts, r"(^|[^\d/])(\d{1,2})/(\d{1,2})($|[^\d/])", rf"\1\2{_FIGURE_SLASH}\3\4")
    texts = _replace(_replace(texts, "[’‘`´]", "'"), r"[.,;:!?/\\()\[\]|\n…。，、；：！？،؟]+", f" {BREAK} ")
    texts = _replace(texts, rf"[^\pL\pM\pN. {_FIGURE_SLASH}{_UNWRITTEN}{EMOJI}$€£%+#]+", " ")
    contractions = "|".join(sorted(word_list("contractions", language)))
    unplain = rf"[^\pL\pM\pN. ]|\x{{fe0f}}|\b(?:{contractions})\b" if contractions else r"[^\pL\pM\pN. ]|\x{fe0f}"
    texts = where(texts, "." if language in UNSPACED else unplain, partial(_tokenized, language=language))
    for negator in (word for word in word_list("negators", language) if "-" in word):
        texts = _replace(texts, rf"\b{negator.replace('-', ' +')}\b", negator)
    return pc.utf8_trim_whitespace(where(texts, f"[{_AMPERSAND}{_POINT}]", _with_own_signs))


def without_marks(texts: pa.Array) -> pa.Array:
    """`texts` without HTML tags, redactions, interviewers' probes and contact details."""
    texts = _replace(texts, f"(?i){_HTML_INLINE}", "")
    return without_contacts(_replace(texts, f"(?i){_HTML_CODE}|{_HTML_BLOCK}|{_REDACTION}|{_PROBE}", " . "))


def split(normalised: pa.Array) -> Tokens:
    lists = pc.utf8_split_whitespace(normalised)
    encoded = lists.flatten().dictionary_encode()
    tokens = Tokens(encoded.indices.to_numpy(), lists.offsets.to_numpy(), encoded.dictionary.to_pylist())
    # Alphabetical numbers make every later tie independent of the order of the rows.
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    return Tokens(np.argsort(order).astype(np.int32)[tokens.ids], tokens.starts, [tokens.words[i] for i in order])


@lru_cache(maxsize=256)
def normalise_entries(entries: tuple[str, ...], language: str, parse_numbers: bool = False) -> tuple[str, ...]:
    """Listed words and phrases as they would stand in a normalised answer."""
    normalised = normalise(as_arrow(entries), Cleaning(language, remove_marks=False, parse_numbers=parse_numbers))
    return tuple(" ".join(entry.split()).strip(f"{BREAK} ") for entry in normalised.to_pylist())


def any_of(entries: Iterable[str], language: str) -> str:
    """A pattern for any of `entries` in normalised text, whatever the spaces and BREAKs inside it."""
    normalised = normalise_entries(tuple(sorted(entries)), language)
    patterns = {"[ .]*".join(map(re.escape, entry.replace(BREAK, " ").split())) for entry in normalised}
    return f"(?:{'|'.join(sorted(patterns - {''}, reverse=True)) or r'[^\s\S]'})"


def after_nothing(language: str) -> str:
    """A pattern for what may follow "none" without changing it, such as "at the moment"."""
    return f"( +{any_of(word_list('after_nothing', language), language)})*"


def find_nonanswers(texts: pa.Array, normalised: pa.Array, cleaning: Cleaning) -> np.ndarray:
    """Missing codes, placeholders, bare punctuation, and the language's ways of not answering."""
    language = _language(cleaning)
    phrases = {*word_list("nonanswers", language), *cleaning.extra_nonanswers} - set(cleaning.keep_words)
    pattern = any_of(phrases, language)
    if word_list("nothing", language) & set(cleaning.extra_nonanswers):
        pattern += f"|{any_of(word_list('nothing', language), language)}{after_nothing(language)}"
    in_words = pc.match_substring_regex(normalised, rf"^[ .]*(({pattern})([ .]+|$))+$")
    found = in_words.to_numpy(zero_copy_only=False) | find_missing_codes(texts)
    if cleaning.answers:
        typed, kept = (pc.utf8_trim(pc.utf8_lower(each), " .!\t\r\n") for each in (texts, as_arrow(cleaning.answers)))
        found &= ~pc.is_in(typed, kept).to_numpy(zero_copy_only=False)
    return found


def find_missing_codes(texts: pa.Array) -> np.ndarray:
    """Texts such as "-9", "-7 Refused", "#NULL!" or "?"."""
    return pc.match_substring_regex(texts, _MISSING_CODE).to_numpy(zero_copy_only=False)


def as_arrow(texts: Sequence[str]) -> pa.Array:
    array = pa.array(texts, pa.large_string(), from_pandas=True)
    return (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).fill_null("")


def _language(cleaning: Cleaning) -> str:
    return "en" if cleaning.language == AUTO else cleaning.language


def _replace(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, replacement)


def where(texts: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply a costly change to only those texts that match `pattern`."""
    found = pc.match_substring_regex(texts, pattern)
    return pc.replace_with_mask(texts, found, change(texts.filter(found))) if pc.any(found).as_py() else texts


def _with_whole_numbers(texts: pa.Array, language: str) -> pa.Array:
    from text_to_num import alpha2digit

    if language in _SPELLED_NUMBERS:
        texts = as_arrow([alpha2digit(text, language, threshold=0) for text in texts.to_pylist()])
    thousands, point = (",", r"\.") if language in ("en", *UNSPACED) else (r"\.", ",")
    texts = _replace(texts, rf"\b(\d{{1,3}}){thousands}(\d{{3}})(?:{thousands}(\d{{3}}))?\b", r"\1\2\3")
    return _replace(_replace(texts, rf"(\d){point}0+\b", r"\1"), rf"(\d){point}(\d)", rf"\1{_POINT}\2")


def _with_signs_held(texts: pa.Array) -> pa.Array:
    texts = _replace(texts, r"\b([A-Za-z]) & ([A-Za-z])\b", r"\1&\2")
    texts = _replace(texts, r"\b([A-Za-z]{1,2})&([A-Za-z])\b", rf"\1{_AMPERSAND}\2")
    return _replace(texts, r"(\d)·(\d)", rf"\1{_POINT}\2")


def _with_own_signs(texts: pa.Array) -> pa.Array:
    """A raised point, since a full stop is the BREAK."""
    return pc.replace_substring(pc.replace_substring(texts, _AMPERSAND, "&"), _POINT, "·")


def _lower(texts: pa.Array, language: str) -> pa.Array:
    if language == "tr":
        return pc.utf8_lower(_replace(_replace(texts, "I", "ı"), "İ|i\u0307", "i"))
    if not (acronyms := word_list("acronyms", language)):
        return pc.utf8_lower(texts)
    # Capitals tell "IT" from "it" only in a text that is not all capitals, or is that word alone.
    listed = "|".join(sorted(acronyms))
    texts = _replace(texts, r"\bI\.T\b", "IT")
    telling = pc.match_substring_regex(
        texts, rf"\b({listed})\b.*\p{{Ll}}|\p{{Ll}}.*\b({listed})\b|(?i:^\W*({listed})\W*$)"
    )

    def lower(text: str) -> str:
        if text.strip(" .!").upper() in acronyms:
            return text.upper()
        parts = re.split(rf"(?<![A-Z]{{2}} )\b({listed})\b(?!['’]| [A-Z]{{2}})", text)
        return "".join(part if part in acronyms else part.lower() for part in parts)

    lowered = as_arrow([lower(text) for text in texts.filter(telling).to_pylist()])
    return pc.replace_with_mask(pc.utf8_lower(texts), telling, lowered)


def _tokenized(texts: pa.Array, language: str) -> pa.Array:
    """spaCy reads each distinct chunk between spaces once, unless it is a plain word already."""
    chunks, contractions = split(texts), word_list("contractions", language)
    unplain = [chunk for chunk in chunks.words if language in UNSPACED or chunk in contractions or not chunk.isalnum()]
    pieces = {chunk: _PIECE.findall(chunk) for chunk in unplain}
    distinct = sorted({piece for found in pieces.values() for piece in found})
    words = {piece: piece.replace(_FIGURE_SLASH, "/") for piece in distinct}
    lettered = [piece for piece in distinct if any(map(str.isalpha, piece)) and piece[-1] not in "+#"]
    for piece, tokens in zip(lettered, tokenize(lettered, language), strict=True):
        words[piece] = " ".join(token for token in tokens if token != "'s")
    joined = ((chunk, " ".join(words[piece] for piece in found)) for chunk, found in pieces.items())
    spelled = {chunk: re.sub("^([dl])'", r"\1 ", text) for chunk, text in joined}
    # Outside English an apostrophe ends a word, as in "l'eau" and "Ankara'da". English surveys hold some French too.
    apostrophe = "" if language == "en" else " "
    return chunks.rewrite(
        {chunk: re.sub(f"[{_UNWRITTEN}]", "", text.replace("'", apostrophe)) for chunk, text in spelled.items()}
    ).joined()


def _repair_garbled(texts: pa.Array) -> pa.Array:
    import ftfy

    config = ftfy.TextFixerConfig(normalization="NFKC", unescape_html=True, explain=False)
    return as_arrow([ftfy.fix_text(text, config) for text in texts.to_pylist()])
