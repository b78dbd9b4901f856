"""Text under headings: Markdown, plain prose and web pages."""
