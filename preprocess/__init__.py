"""From files to a survey, and from its answers to a document-term matrix."""
