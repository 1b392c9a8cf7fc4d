"""What every mixture of unigrams shares: its likelihood kernel, EM, and how estimates respond to the weights."""
