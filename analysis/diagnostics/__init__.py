"""Whether a search or a sampler can be trusted: stability, the number of topics, refits and predictive checks."""
