"""The web station: the operator's screen, measuring with a phone, the manager's pages and the API."""
