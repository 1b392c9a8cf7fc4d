"""What the methods paragraph is written from, and the works that it can cite."""

from dataclasses import dataclass, field

from surveytopics.analysis.inputs.settings import Settings

WORKS = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., et al. (2023). PyMC: a modern, and comprehensive probabilistic "
    "programming framework in Python. PeerJ Computer Science, 9, e1516.",
    "Binder, 1983": "Binder, D. A. (1983). On the variances of asymptotically normal estimators from complex surveys. "
    "International Statistical Review, 51(3), 279–292.",
    "Blei et al., 2003": "Blei, D. M., Ng, A. Y., and Jordan, M. I. (2003). Latent Dirichlet allocation. "
    "Journal of Machine Learning Research, 3, 993–1022.",
    "Hoffman and Gelman, 2014": "Hoffman, M. D., and Gelman, A. (2014). The No-U-Turn Sampler: adaptively setting path "
    "lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research, 15, 1593–1623.",
    "Nigam et al., 2000": "Nigam, K., McCallum, A. K., Thrun, S., and Mitchell, T. (2000). Text classification from "
    "labeled and unlabeled documents using EM. Machine Learning, 39, 103–134.",
    "Pais et al., 2025": "Pais, N. V., Holan, S. H., and Parker, P. A. (2025). Topic modeling for free-response text "
    "data from a complex survey. arXiv:2501.13777.",
    "Rao and Scott, 1984": "Rao, J. N. K., and Scott, A. J. (1984). On chi-squared tests for multiway contingency "
    "tables with cell proportions estimated from survey data. The Annals of Statistics, 12(1), 46–60.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association, 22(158), 209–212.",
}


NO_CODE_APPLIES = (
    "These are the answers to which no code applies. They are not one opinion, and they stay in the total."
)


@dataclass(frozen=True)
class Wording:
    """The words of tables and the report for what differs between coders."""

    coded_by: str = "machine"  # or "elsewhere", or "language model" and its name
    coder_note: str = ""  # who coded, where `coded_by` does not say it all
    share_of: str = "those who answered"
    other_note: str = (
        "These are the answers that fit no topic: rare subjects, and answers that say little. They are not one "
        "opinion, and they stay in the total."
    )
    share_note: str = ""
    mention_note: str = "An answer mentions its main topic, and any other that the coder finds in it."


@dataclass(frozen=True)
class Prose:
    """A `public` paragraph must name no file or folder. `cite` collects the `references`."""

    settings: Settings
    seed: int
    equal_weights: bool
    public: bool
    references: set[str] = field(default_factory=set)

    def cite(self, short: str, reference: str = "") -> str:
        """The citation in brackets. `reference` is needed for a work that is not among `WORKS`."""
        self.references.add(reference or WORKS[short])
        return f"({short})"


def series(items: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
