"""Names in CSV files."""


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"./{name}" if name.startswith(tuple("=+-@\t\r")) else name
