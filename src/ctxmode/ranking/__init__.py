"""From a question to the best units that fit. No I/O.

`question` parses it, `scoring` matches it against `postings`, `weights` adds a caller's own features to
that match, and `packing` fills the budget.
"""
