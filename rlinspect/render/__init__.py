"""A report as text, Markdown, a card and a page. Nothing here imports numpy, which may be broken."""
