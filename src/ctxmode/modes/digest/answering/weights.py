"""What each feature counts for. `benchmarks/fit_answers.py --write` fits these numbers."""

from ctxmode.ranking.weights import Weights

ANSWER = Weights(
    {
        # The question's words, its pairs of words, and the caller's guesses, by where they stand.
        "words_in_row": -0.43,
        "words_in_record": 1.35,  # in the row, or in a heading, key or name above it
        "words_in_scope": 0.07,  # there, or anywhere in its block or section
        "words_nearby": 0.94,
        "names_in_scope": 0.41,  # only the words that are written as names or numbers
        "phrases_in_row": -0.46,
        "phrases_in_scope": 0.45,
        "guesses_in_row": -0.1,
        "guesses_in_record": 0.82,
        "guesses_in_scope": 0.31,
        "guesses_nearby": 0.67,
        "rarest_word": -1.22,
        "rarest_guess": 0.76,
        # All clues together, against the row that does best.
        "passage": 0.54,  # the BM25 score of its whole unit
        "match": 2.94,  # in the row
        "context": 0.5,  # in its scope
        "asked_field": 1.7,  # in its key, where the scope matches too
        "follows_match": 0.22,
        "precedes_match": -0.16,
        "inside_match": 0.45,  # it is indented under one
        "repeats": -0.63,  # how many better rows are just like it
        "crowd": -0.29,  # how many are, in all
        # The row itself.
        "length": 0.32,
        "has_no_word": -0.58,
        "has_literal": 1.33,  # in code, a string or a number
        "asked_number": 2.06,  # it has a number, and one is asked for
        "is_comment": -1.48,
        "is_reference": -1.98,  # an import, a link or an entry in a table of contents
        "salience": 0.88,  # in a log, how much it stands out when nothing is asked
        "failure_salience": 0.57,  # the same, when a failure is asked about
    }
)
"""A row's score is the logarithm of its odds of being the answer."""

DOUBT = Weights(
    {
        "always": 0.29,
        "missing_name": 3.37,  # a name or number in the question is nowhere in the source
        "missing_words": 2.07,  # the share of its words that are nowhere
        "missing_guesses": 5.76,
        "has_guesses": -1.93,
        "coverage": -1.74,  # the share of its evidence that stands around the best row
        "certainty": -1.41,  # the chance of the best few rows
    }
)
"""Above 0, a match is called weak."""
