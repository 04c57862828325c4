"""From a request to a change: adding, taking edges out, and refreshing."""
