"""A loopback stand-in for as much of W&B's server as sweeps, agents and workspaces need."""

import gzip
import itertools
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

PROJECT = {"id": "p", "name": "proj", "entity": {"id": "e", "name": "ent"}}


def grid(sweep):
    """A sweep's settings: all of a grid's, or the two ends of a distribution."""
    axes = {
        name: axis.get("values") or [axis[k] for k in ("value", "min", "max") if k in axis]
        for name, axis in sweep["parameters"].items()
    }
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sweep, self.agents, self.served = "", itertools.count(), {}
        self.views, self.runs, self.artifacts, self.used = {}, [], [], []

    def answer(self, operation, variables):
        match operation:
            case "Viewer" | "GetViewer" | "GetDefaultEntity":
                viewer = {"id": "u", "entity": "ent", "username": "ent", "teams": {"edges": []}}
                return {"viewer": viewer}
            case "UpsertSweep":
                self.sweep = variables["config"]
                sweep = {"name": "sw1", "project": PROJECT}
                return {"upsertSweep": {"sweep": sweep, "configValidationWarnings": []}}
            case "SweepWithRuns":
                return {"project": {"sweep": {"config": self.sweep, "runs": {"edges": []}}}}
            case "CreateAgent":
                return {"createAgent": {"agent": {"id": str(next(self.agents))}}}
            case "Heartbeat":
                return {"agentHeartbeat": {"commands": json.dumps(self._commands(variables))}}
            case "View":
                found = [v for v in self.views.values() if v["name"] == variables["viewName"]]
                return {"project": {"allViews": {"edges": [{"node": view} for view in found]}}}
            case "UpsertView2":
                key = variables.get("id") or f"view{len(self.views)}"
                self.views[key] = variables | {"id": key}
                return {"upsertView": {"view": self.views[key], "inserted": True}}
            case "UpsertBucket":
                self.runs.append(variables)
                run = {"id": "r", "name": variables.get("name"), "project": PROJECT}
                run["displayName"] = variables.get("displayName")
                return {"upsertBucket": {"bucket": run, "inserted": True}}
            case "CreateRunFiles":
                files = [{"name": n, "uploadUrl": f"{self.url}/put"} for n in variables["files"]]
                return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
            case "CreateArtifact":  # as if the server had these files already
                name = variables["input"]["artifactCollectionName"]
                self.artifacts.append(name)
                stored = {"id": name, "state": "COMMITTED", "artifactSequence": {}}
                return {"createArtifact": {"artifact": stored}}
            case "UseArtifact":
                self.used.append(variables["input"]["artifactID"])
                return {"useArtifact": {"artifact": {"id": self.used[-1]}}}
            case "ArtifactType":
                return {"project": {"artifact": None}}
        return {}

    def _commands(self, variables):
        """Agent number n gets the grid's nth run, and is then told to stop."""
        agent, sweep = variables["id"], yaml.safe_load(self.sweep)
        if json.loads(variables["runState"]):
            return []
        if agent in self.served:
            return [{"type": "exit"}]
        self.served[agent] = grid(sweep)[int(agent)]
        args = {name: {"value": value} for name, value in self.served[agent].items()}
        return [{"type": "run", "run_id": f"run{agent}", "program": sweep["program"], "args": args}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, reply = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
        if self.path == "/graphql":
            is_zipped = self.headers.get("Content-Encoding") == "gzip"
            request = json.loads(gzip.decompress(body) if is_zipped else body)
            operation = re.search(r"(?:query|mutation)\s*(\w*)", request["query"])[1]
            reply = {"data": self.server.answer(operation, request.get("variables") or {})}
        content = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *args):
        pass
