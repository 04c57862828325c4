"""A table in PostgreSQL, with pgvector, that is kept in step with a store."""
