"""Drawn runs as a file for a rater to fill in, and the filled file as labels.

Out: `blank` says what a sheet holds, `tables` and `label_studio` encode it, and `export` picks one.
In: `reading` finds the rows, `ids` and `answers` understand their cells, `filled` checks them all, and
`merging` finds what is new.
"""
