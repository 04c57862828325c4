"""Users' DataFrames, read as the local readers would read them."""
