"""Bias tests: does anything but quality move a judge?

Each test in the table `records.bias.BIAS_TESTS` has the module of its name here, with

- `measure(given: BiasInputs, tolerance)`, which returns the test's result, or says why it doesn't apply;
- `ALTERATIONS`, if the test is probed: the changes to runs that a live judge is asked about, by kind.

`style` is the smallest example.
"""
