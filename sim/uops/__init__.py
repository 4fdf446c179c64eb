"""A core file's instruction table applied to a trace, for every engine that times uops."""
