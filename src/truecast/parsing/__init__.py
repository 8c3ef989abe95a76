"""From a reply to a result: select the answer, coerce it to the schema, and validate it once."""
