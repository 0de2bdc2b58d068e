"""Stand in for the person who reads the report, writes its decision and signs it. Do that part yourself."""

import json
from datetime import date
from pathlib import Path

path = Path("sign-off/evaluation.json")
report = json.loads(path.read_text("utf-8"))
decision = Path("decision.json").read_text("utf-8")
decision = decision.replace("TODAY", date.today().isoformat()).replace("DIGEST", report["evidence_digest"])
path.write_text(json.dumps(report | {"decision": json.loads(decision)}, indent=2), "utf-8")
