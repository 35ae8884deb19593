"""The built-in steps and runtimes. They register through entry points, as any third party's do."""
