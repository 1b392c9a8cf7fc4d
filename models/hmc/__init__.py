"""Hamiltonian Monte Carlo written for the paper's two models. Tests hold its density to their plain PyMC form."""
