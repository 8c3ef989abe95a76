"""JSON Schemas: made from types, sketched for a model, and rewritten for each provider."""
