"""Recommendations: candidates from capped walks, put in order by a small trained ranker."""
