"""People's codes as the source of a fit: teaching a coder, choosing what to code, and codes made elsewhere."""
