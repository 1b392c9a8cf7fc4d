"""From a survey to a result."""
