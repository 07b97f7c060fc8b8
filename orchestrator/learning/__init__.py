"""Labels, training sets, and the runs that train on them.

`columns`, `leaks` and `metrics` need no Django, and training on a file uses them. So nothing is imported here.
"""
