"""Converts a parsed value to a schema's types. Only `compiled_schema` runs a validator.

`coercer` traverses a value along the schema graph and fills a `CoercionResult`. It delegates scalars to
`scalars`, field names to `keys`, map keys to `map_keys`, envelopes to `wrappers` and branch selection to
`unions`. `unknown_keys` decides what may be dropped, from the allow-lists in `key_vocabulary`. `passthrough`
handles the input of user validators and `validator_output` checks their output. `currency_check` checks the
currency symbols that were dropped. `fast_path_matcher` recognizes JSON that needs no coercion, and
`open_objects` does so for a JSON Schema dict.
"""
