"""What each feature counts for. `benchmarks/fit_answers.py --write` fits these numbers."""

from ctxmode.ranking.weights import Weights

ANSWER = Weights(
    {
        # The question's words, its pairs of words, and the caller's guesses, by where they stand.
        "words_in_row": -0.46,
        "words_in_record": 1.53,  # in the row, or in a heading, key or name above it
        "words_in_scope": 0.01,  # there, or anywhere in its block or section
        "words_nearby": 1.12,
        "phrases_in_row": -0.36,
        "phrases_in_scope": 0.38,
        "guesses_in_row": 0.07,
        "guesses_in_record": 0.67,
        "guesses_in_scope": 0.46,
        "guesses_nearby": 1.03,
        "rarest_word": -0.96,
        "rarest_guess": 0.6,
        # All clues together, against the row that does best.
        "passage": 0.54,  # the BM25 score of its whole unit
        "match": 2.22,  # in the row
        "context": 0.51,  # in its scope
        "asked_field": 1.3,  # in its key, where the scope matches too
        "asked_data_field": 0.09,  # the same in JSON, YAML and XML
        "follows_match": 0.28,
        "precedes_match": -0.12,
        "repeats": -0.56,  # how many better rows are just like it
        "crowd": -0.43,  # how many are, in all
        # The row itself.
        "length": 0.39,
        "has_no_word": -0.57,
        "asked_number": 2.25,  # it has a number, and one is asked for
        "is_definition": -0.04,
        "is_comment": -1.46,
        "is_reference": -1.06,  # an import, a link or an entry in a table of contents
        "salience": 0.93,  # in a log, how much it stands out when nothing is asked
        "failure_salience": 0.55,  # the same, when a failure is asked about
    }
)
"""A row's score is the logarithm of its odds of being the answer."""

DOUBT = Weights(
    {
        "always": 0.66,
        "missing_name": 3.05,  # a name or number in the question is nowhere in the source
        "missing_words": 1.77,  # the share of its words that are nowhere
        "missing_guesses": 4.27,
        "found_guesses": -2.58,
        "coverage": -1.61,  # the share of its evidence that stands around the best row
        "certainty": -1.25,  # the chance of the best few rows
    }
)
"""Above 0, a match is called weak."""
