"""The record store. `record` has what is stored, and `store` how to write and find it."""
