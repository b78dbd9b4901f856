"""Finds the rows of a source that answer a question. `search` runs the steps.

`clues` turns the question into things to look for, `matching` finds them in every unit, and `evidence` says
what each hit is worth. `focus` keeps the promising units, and `rows` cuts them up. `features` measures each
row, and `candidates` joins the measures by the table in `weights`. `quoting` then decides what to show.
"""
