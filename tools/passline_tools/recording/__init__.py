"""Takes a running station's inspections to the store, and shows its state to the web station."""
