"""Which language model to ask, and where. No result stores this, so no folder can make a command send anything."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from urllib.parse import urlsplit

from surveytopics.preprocess.errors import InputError

KEY_VARIABLE = "SURVEYTOPICS_LLM_KEY"
MOST_SENT = 10_000


@dataclass(frozen=True)
class LanguageModel:
    """A language model as the coder, for `MoU.fit`. Any key comes from the variable SURVEYTOPICS_LLM_KEY.

    Parameters
    ----------
    name
        The model, as its server calls it.
    url
        The base address of a server with OpenAI's chat API.
    batch
        In place of `url`, a folder for files of requests and replies in OpenAI's Batch format.
    most
        How many distinct answers the model codes at most. The local coder learns from those, and codes the rest.
    results
        The folder of an earlier fit, whose replies need not be asked for again at `url`.

    Examples
    --------
    >>> llm = st.LanguageModel("qwen3-32b", url="http://localhost:8080/v1")
    """

    name: str
    _: KW_ONLY
    url: str | None = None
    batch: str | PathLike[str] | None = None
    most: int = MOST_SENT
    results: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("Name the language model with --llm MODEL.")
        if bool(self.url) == bool(self.batch):
            raise InputError("Say where the answers go, with either --llm-url URL or --llm-batch DIR.")
        if not isinstance(self.most, int) or self.most < 1:
            raise InputError(f"--llm-most is {self.most!r}, but must be a whole number from 1.")
        if self.url and not _is_plain_address(self.url):
            raise InputError(
                "--llm-url must be a plain address such as http://localhost:8080/v1. It is recorded with the results, "
                f"so put any key in {KEY_VARIABLE}."
            )


class AwaitingReplies(Exception):
    """A batch of requests has been written, and the fit goes on once its replies are there. The exit status is 3.

    Parameters
    ----------
    message
        Which file to have answered, and where to put the replies.

    Examples
    --------
    >>> try:
    ...     st.MoU(codebook=fit.codebook).fit(survey, llm=st.LanguageModel("any", batch="batch"))
    ... except st.AwaitingReplies as waiting:
    ...     what_to_do = str(waiting)
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_host and not (parts.query or parts.fragment or "@" in parts.netloc)
