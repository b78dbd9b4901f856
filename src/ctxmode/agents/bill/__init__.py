"""Where a coding agent's money goes, from its own transcripts.

`blocks` sizes what enters a history, `steps` prices each request, `split` shares that cost among the blocks,
`advice` replays the requests under each remedy, `report` adds it all up, and `render` draws it.
"""
