"""Talking to a language model: what is sent, by which route, and what is made of the replies."""
