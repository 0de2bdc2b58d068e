"""Accept a judge's confident verdicts, and send the other runs to a stronger judge or to people."""
