"""Topics and population shares from the open-ended answers of a complex survey."""
