"""Learning a person's codes: ridge regression that starts from the frame, and the choice of answers to code."""
