"""Failed and disputed runs: find them, keep them with their reviews, and make a regression set of them."""
