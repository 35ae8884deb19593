"""Evidence for sign-off: replay, detectability and gauge studies. It needs the `studies` extra."""
