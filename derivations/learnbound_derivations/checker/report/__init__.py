"""The report on a document, as data, text and HTML."""
