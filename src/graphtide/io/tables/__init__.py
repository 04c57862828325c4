"""Tables from and to files: delimited text, Parquet, JSON and Excel."""
