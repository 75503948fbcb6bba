"""From a grey image at 500 dpi to a template."""
