"""E-mail addresses, web addresses and phone numbers, which identify people and are never words."""

import pyarrow as pa
import pyarrow.compute as pc

# Chinese and Japanese set no space around an address, so its letters are those of the other scripts.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}\d"
_NAME = rf"[{_LETTER}._%+'-]"
_HOST = rf"[{_LETTER}_][{_LETTER}._-]*"
_EMAIL = (
    rf"{_NAME}*(?:@|\s?[(\[]at[)\]]\s?){_HOST}"
    rf"|{_NAME}+ ?@ {_HOST}\.[a-z]+|{_NAME}+ @{_HOST}\.[a-z]+"
    rf"|{_NAME}+ at {_HOST}(?: dot {_HOST})+"
)
_WEB = (
    rf"(?:https?://|www\.)[!-~{_LETTER}]+"
    rf"|{_HOST}\.(?:(?:com|org|net|edu|gov|[a-z]+\.uk)\b(?:/[!-~]*)?|(?:de|fr|nl|fi|pl|ru|cn|jp|eu|ca|au|io|ly)/[!-~]+)"
)
_PHONE = r"(?:\+|\()?\d(?:[ ./()-]{0,2}\d){6,}(?: ?(?:x|ext\.?) ?\d+)?"


def without_contacts(texts: pa.Array) -> pa.Array:
    """`texts` with an ellipsis for each e-mail address, @name, web address and run of seven digits or more."""
    return pc.replace_substring_regex(texts, f"(?i){_EMAIL}|{_WEB}|{_PHONE}", " … ")
