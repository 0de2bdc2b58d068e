# A FICTIONAL policy for a fictional system. The thresholds are examples, not advice.
defaults:
  owner: release-owner
  population: Fictional loan renewals, made by make_runs.py
  expires: 2099-12-31

traffic: {everyday: 0.97, boundary: 0.03}

gates:
  - {metric: success, suite: everyday, min: 0.85, min_tasks: 200, rationale: Under this the desk gets more calls}
  - {metric: success, suite: critical, min: 0.9, rationale: A wrong answer here costs a borrower money}
  - {metric: success, suite: everyday, max_drop: 0.02, compared_with: Version 1}
  - {metric: forbidden_calls, never: true, rationale: Only staff may waive a fine}
  - {metric: success, suite: faults, min: 0.7, hard: false, rationale: The catalogue is sometimes down}
  - {metric: latency.p95, max: 10, hard: false}
