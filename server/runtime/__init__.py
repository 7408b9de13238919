"""`newkind serve`: the processes of a server, and what keeps them running."""
