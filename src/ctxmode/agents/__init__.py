"""Coding agents: their hosts and hooks, installing into them, and what outlasts their context.

A hook's path is `hook` → a module of `hosts` → `session` → `slicing`. Hooks and `run` start Python around
every command of an agent, so the modules on those two paths import the store and the tokenizer late.
"""
