"""The priors of the paper's two models."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    """The defaults are the paper's, but for `alpha` and `eta`, which it does not give."""

    alpha: float | tuple[float, ...] = 1.0  # theta ~ Dirichlet(alpha), without covariates; one, or one for each topic
    eta: float = 0.35  # phi_j ~ Dirichlet(eta)
    fixed_variance: float = 1000.0  # beta_j ~ Normal(0, fixed_variance)
    random_shape: float = 0.1  # sigma^2 ~ InverseGamma(random_shape, random_scale)
    random_scale: float = 0.1
    variance_per_topic: bool = False  # whether each topic has a sigma^2 of its own
