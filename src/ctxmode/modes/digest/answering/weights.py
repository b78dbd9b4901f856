"""What each feature counts for. `benchmarks/fit_answers.py --write` fits these numbers."""

from ctxmode.ranking.weights import Weights

ANSWER = Weights(
    {
        # The question's words, its pairs of words, and the caller's guesses, by where they stand.
        "words_in_row": -0.5,
        "words_in_record": 1.41,  # in the row, or in a heading, key or name above it
        "words_in_scope": -0.03,  # there, or anywhere in its block or section
        "words_nearby": 1.07,
        "names_in_scope": 0.46,  # only the words that are written as names or numbers
        "phrases_in_row": -0.33,
        "phrases_in_scope": 0.4,
        "guesses_in_row": 0.04,
        "guesses_in_record": 0.7,
        "guesses_in_scope": 0.46,
        "guesses_nearby": 0.94,
        "rarest_word": -0.91,
        "rarest_guess": 0.62,
        # All clues together, against the row that does best.
        "passage": 0.61,  # the BM25 score of its whole unit
        "match": 2.33,  # in the row
        "context": 0.57,  # in its scope
        "asked_field": 1.47,  # in its key, where the scope matches too
        "follows_match": 0.27,
        "precedes_match": -0.14,
        "inside_match": 0.22,  # it is indented under one
        "repeats": -0.48,  # how many better rows are just like it
        "crowd": -0.51,  # how many are, in all
        # The row itself.
        "length": 0.37,
        "has_no_word": -0.48,
        "has_literal": 1.37,  # in code, a string or a number
        "asked_number": 1.96,  # it has a number, and one is asked for
        "is_comment": -1.18,
        "is_reference": -1.32,  # an import, a link or an entry in a table of contents
        "salience": 0.91,  # in a log, how much it stands out when nothing is asked
        "failure_salience": 0.55,  # the same, when a failure is asked about
    }
)
"""A row's score is the logarithm of its odds of being the answer."""

DOUBT = Weights(
    {
        "always": 0.77,
        "missing_name": 2.96,  # a name or number in the question is nowhere in the source
        "missing_words": 1.47,  # the share of its words that are nowhere
        "missing_guesses": 5.13,
        "has_guesses": -1.59,
        "coverage": -1.8,  # the share of its evidence that stands around the best row
        "certainty": -1.31,  # the chance of the best few rows
    }
)
"""Above 0, a match is called weak."""
