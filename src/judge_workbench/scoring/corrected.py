"""The end of a corrected figure's key, for readers that have no `MetricKey` yet."""

SUFFIX = ".corrected"
