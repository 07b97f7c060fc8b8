"""What a token does at each kind of element, as SpiffWorkflow task specs.

Specs are shared by all instances and threads, so whatever belongs to one visit is kept on its token.
"""
