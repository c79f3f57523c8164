"""Search by meaning. Only `files` and `stored` can be imported without the `semantic` extra."""
