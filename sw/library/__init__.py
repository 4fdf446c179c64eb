"""The library that `radixlab build` exports, and the search for its settings."""
