"""Finds the rows of a source that answer a question.

`clues` turns the question into things to look for, and `matching` finds them in every unit. `focus` keeps
the promising units and `rows` cuts them up. `features` measures each row, and `ranking` joins the measures
by the table in `weights`. `quoting` then decides what to show.
"""
