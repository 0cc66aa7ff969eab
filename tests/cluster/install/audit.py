"""What the API server logged of the requests of ServiceAccounts."""

import json

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


class Audit:
    def __init__(self, folder):
        self._log = folder / "audit.log"
        policy = folder / "audit-policy.json"
        policy.write_text(json.dumps(POLICY))
        self.flags = [f"--audit-policy-file={policy}", f"--audit-log-path={self._log}"]

    def refused(self):
        return {
            (entry["verb"], entry["requestURI"])
            for entry in self._entries()
            if entry["responseStatus"]["code"] == 403
        }

    def rights_used(self):
        """Each (API group, resource, verb) that a request needed."""
        used = set()
        for entry in self._entries():
            if target := entry.get("objectRef"):
                resource = "/".join(filter(None, [target["resource"], target.get("subresource")]))
                used.add((target.get("apiGroup", ""), resource, entry["verb"]))
        return used

    def _entries(self):
        *whole_lines, _ = self._log.read_text().split("\n")
        return [json.loads(line) for line in whole_lines]
