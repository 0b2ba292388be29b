"""From a repaired program, in the user's names, to blocks of SQL over typed and written cells."""
