"""The backtest's findings as a page. Nothing here knows how they were measured."""
