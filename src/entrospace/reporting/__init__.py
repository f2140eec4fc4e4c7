"""The page model, its renderers, the output directory and the commands' pages."""
