"""The page that `graphtide explore` writes: Python gathers its content, and scripts draw it."""
