"""From a coding to population shares, differences and tests, with their intervals."""
