"""One module for each method. Importing a coder makes its name a `method`."""

from surveytopics.analysis.coders import anchored, embedded, given, lda, paper, taught, themes  # noqa: F401
from surveytopics.analysis.coders.coder import CODERS, Coder
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.preprocess.errors import InputError, require_choice

# The settings that not every method has.
OPTIONAL = (
    "codebook",
    "embeddings",
    "fixed",
    "random",
    "variance_per_topic",
    "alpha",
    "eta",
    "fixed_variance",
    "random_variance_prior",
    "max_words",
)


def coder_named(method: str) -> type[Coder]:
    require_choice("method", method, list(CODERS))
    return CODERS[method]


def coder_for(settings: Settings) -> type[Coder]:
    """The class that carries the settings out. One that it would ignore is refused."""
    coder = coder_named(settings.method)
    for name in OPTIONAL:
        if getattr(settings, name) and name not in coder.takes:
            others = ", ".join(method for method, other in CODERS.items() if name in other.takes)
            raise InputError(f"The method {coder.name!r} has no setting `{name}`. These methods have: {others}.")
    require_choice(f"inference for the method {coder.name!r}", settings.inference, coder.inferences)
    return coder.for_settings(settings)
