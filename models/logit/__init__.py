"""The multinomial logit by which covariates set the topic shares."""
