"""E-mail addresses, web addresses and phone numbers, which identify people and are never words."""

import pyarrow as pa
import pyarrow.compute as pc

# Chinese and Japanese set no space around an address, so its letters are those of the other scripts.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}\d"
_DOMAINS = "com|org|net|edu|gov|info|io|co\\.[a-z]{2}|ac\\.uk|uk|de|fr|nl|fi|pl|ru|cn|jp|eu|ca|au"
_EMAIL = (
    rf"[{_LETTER}._%+'-]*(?:@|\s?[(\[]at[)\]]\s?)[{_LETTER}_][{_LETTER}._-]*"
    rf"|[{_LETTER}._%+'-]+(?: ?@ ?| at )[{_LETTER}-]+(?:(?:\.| dot )[{_LETTER}-]+)*(?:\.| dot )(?:{_DOMAINS})\b"
)
_WEB = rf"(?:https?://|www\.)[!-~{_LETTER}]+|[{_LETTER}][{_LETTER}.-]*\.(?:com|org|net|edu|gov|co\.uk|nhs\.uk)\b(?:/[!-~]*)?"
_PHONE = r"(?:\+|\()?\d(?:[ ./()-]{0,2}\d){6,}(?: ?(?:x|ext\.?) ?\d+)?"


def without_contacts(texts: pa.Array) -> pa.Array:
    """`texts` with an ellipsis for each e-mail address, @name, web address and run of seven digits or more."""
    return pc.replace_substring_regex(texts, f"(?i){_EMAIL}|{_WEB}|{_PHONE}", " … ")
