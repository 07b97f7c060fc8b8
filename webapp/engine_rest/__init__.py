"""Camunda 7's REST dialect, translated to the orchestrator's commands and queries.

`routes` authenticates and answers, `reading` checks what was sent, `values` converts typed variables, and `listing`
with `filters` serves every list from a declaration. The other modules are one for each group of resources.
"""
