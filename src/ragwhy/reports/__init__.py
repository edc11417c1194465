"""Shows a result in the terminal, or as Markdown, HTML, JUnit XML or short JSON."""
