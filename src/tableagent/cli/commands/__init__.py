"""One subcommand a module, as `command`. They import the stack only when they run."""
