"""The steps of the default coder: reading clauses as vectors, finding themes among them, and naming them."""
