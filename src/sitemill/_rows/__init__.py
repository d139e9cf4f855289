"""Rows in bulk: the batch schema, findings about rows, and storage on disk."""
