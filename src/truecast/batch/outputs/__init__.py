"""Output formats. `table` flattens a journal into typed `columns`, and each format has one module."""
