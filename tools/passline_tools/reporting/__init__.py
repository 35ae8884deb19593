"""Reports and charts. A `document.Report` is a list of blocks, which become an HTML file, a PDF or part of a page."""
