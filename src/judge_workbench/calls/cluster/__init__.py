"""`--scheduler`: attempts are made on a Dask cluster's workers, and everything else stays in this process.

`coordinator` runs here, and `worker` there. Tasks name `worker` by its module path, so it must not move.
"""
