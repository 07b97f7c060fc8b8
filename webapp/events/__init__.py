"""The Events area: situations, entities and parameters, for analysts."""
