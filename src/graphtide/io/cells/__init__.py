"""What a column's cells mean: ids, numbers and times."""
