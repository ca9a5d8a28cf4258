"""Drives a whole case through `evlock mcp` with the official client: agent.py EVLOCK ROOT MODE"""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

EVLOCK, ROOT, MODE = sys.argv[1:]
FILE = r"C:\Users\user-a\Downloads\invoice-4471.exe"


async def drive(client):
    used = set()

    async def call(name, **arguments):
        # The client checks each result against the tool's output schema.
        result = await client.call_tool(name, arguments)
        assert not result.is_error, result
        used.add(name)
        return result.structured_content

    tools = (await client.list_tools()).tools
    for tool in tools:
        assert tool.annotations.read_only_hint and tool.annotations.open_world_hint is False
        assert tool.output_schema["type"] == "object"

    first = await call("search_records", case="case", query="invoice-4471", limit=2)
    second = await call("search_records", case="case", query="invoice-4471", cursor=first["next_cursor"])
    assert len(first["items"]) == 2 and second["next_cursor"] is None
    download = next(item for item in first["items"] + second["items"] if item["kind"] == "download")
    totals = await call("count_records", case="case", by="kind", where={"host": ["WS-17", "WS-18"]})
    assert {"value": "process", "records": 3} in totals["items"]
    assert (await call("describe_case", case="case"))["hosts"][0][0] == "WS-17"
    read = await call("read_record", case="case", id=download["id"])
    assert read["records"][0]["text"].startswith("WEB-004,")

    claim = {"type": "executed", "host": "WS-17", "path": FILE, "evidence": [download["id"]]}
    refused = await call("check_case_claim", case="case", claim=claim)
    assert refused["status"] == "unsupported" and "Prefetch" in refused["fix"]
    assert (await call("check_case_claim", case="case", claim=refused["weaker_claim"]))[
        "status"
    ] == "supported"
    action = {"type": "action", "action": "isolate_host", "host": "WS-17", "status": "supported"}
    assert (await call("check_case_claim", case="case", claim=action))["status"] == "needs_approval"
    assert "executed" in [rule["type"] for rule in (await call("evidence_rules"))["rules"]]

    assert (await call("list_sources", path="case"))["items"][0]["path"] == "case/browser-timeline.csv"
    line = (await call("search_code", text="database.EXECUTE(statement)", path="app"))["items"][0]
    assert (
        "execute" in (await call("read_span", path=line["path"], line=line["line"]))["text"].splitlines()[0]
    )
    finding = {"title": "SQL injection", "location": f"{line['path']}:{line['line']}", "cwe": 89}
    assert (await call("check_finding", finding=finding))["status"] == "supported"
    entry = {"path": "findings/evidence/users.http", "facts": [{"type": "status", "status": 403}]}
    assert (await call("check_finding", finding={"evidence_manifest": [entry]}))["status"] == "supported"
    missed = await call("pin_quote", path="findings/evidence/users.http", quote="HTTP/1.0 200 Forbidden")
    assert not missed["found"] and "403" in missed["nearest"]["text"]
    passage = (await call("search_corpus", corpus="case", question="overdue invoice"))["items"][0]
    assert "Overdue" in passage["text"]
    assert not (await call("validate_document", document="findings/none.md"))["valid"]
    assert (await call("verify_bundle", bundle="sealed"))["result"] == "verified"
    assert (await call("explain_bundle", bundle="sealed", claim="executed-1"))["status_checked"]
    assert used == {tool.name for tool in tools}

    for path in ("../secret.txt", os.path.abspath("secret.txt"), "link", "up/secret.txt", "up", "/"):
        for name, arguments in (
            ("read_span", {"path": path}),
            ("pin_quote", {"path": path, "quote": "a"}),
            ("list_sources", {"path": path}),
            ("search_code", {"path": path, "text": ""}),
            ("search_corpus", {"corpus": path, "question": "a"}),
            ("search_records", {"case": path}),
            ("check_finding", {"document": path}),
            ("check_finding", {"finding": finding, "repo": path}),
            ("verify_bundle", {"bundle": path}),
        ):
            assert (await client.call_tool(name, arguments)).is_error, (name, path)
    assert (await call("search_code", text="outside-the-root"))["items"] == []


async def main():
    arguments = ["mcp", "--root", ROOT, "--log", "calls.jsonl"]
    server = StdioServerParameters(command=EVLOCK, args=arguments, env=dict(os.environ))
    async with Client(server, mode=MODE) as client:
        await drive(client)
        print("spoke", client.protocol_version)


asyncio.run(main())
