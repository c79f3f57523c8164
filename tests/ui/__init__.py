"""A package, so that its modules can share one browser, which is closed when they are done."""
