"""Request to reply. It knows nothing of rubrics.

Start at `runner`, which looks each `request` up in the `cache` and gives the rest to a `session` for each
model. A session retries within the run's `limits`. One of the `backends` makes each attempt, here or on a
`cluster`, to a server or the `local` judge. `batches` fills the same cache by another way.
"""
