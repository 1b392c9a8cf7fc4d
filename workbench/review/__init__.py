"""The page on which a person shapes the frame, codes, checks and publishes. See docs/guides/review-page.md."""
