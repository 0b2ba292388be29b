"""Puts a query that was written for DuckDB into another engine's SQL, keeping its meaning."""
