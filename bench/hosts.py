"""Holds the readers of a host's binary artifacts to Plaso: what each gives, and the CPU that it takes.

Usage: hosts.py --plaso BIN FOLDER...
BIN holds log2timeline, psort, and a python with dissect.ntfs. Each FOLDER is searched for hives, $MFT, $J,
shortcuts, jump lists, the Recycle Bin and wtmp. A fact agrees if evlock has a record with the same values.
Plaso replays no transaction log, so each file is read alone.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from harness import Command, evlock, measure, processor

Row = dict[str, Any]
Fact = tuple[object, ...]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Reader:
    name: str
    magic: bytes
    parsers: str
    theirs: Callable[[Row], Iterator[Fact]]
    ours: Callable[[Row], Iterator[Fact]]


def second(text: str | None) -> int | None:
    return (datetime.fromisoformat(text) - EPOCH) // timedelta(seconds=1) if text else None


def their_second(event: Row) -> int | None:
    return event["timestamp"] // 1_000_000 or None


def said(record: Row, name: str) -> str:
    return str(record["source_fields"].get(name, [""])[0])


def typed(record: Row, name: str) -> str:
    return str(record["fields"].get(name, [""])[0])


def plain(text: str | None) -> str:
    """Plaso doubles some backslashes, and each tool spells a lone surrogate in its own way."""
    return re.sub(r"\\U0000d[89a-f]..|\ufffd", "?", re.sub(r"\\+", r"\\", text or "")).lower()


def below_mount(path: str) -> str:
    mounts = r"^(HKEY_CURRENT_USER|HKCU)(\\Software\\Classes)?|^(HKEY_LOCAL_MACHINE|HKLM)\\\w+|^Amcache|^Hive"
    return re.sub(mounts, "", path, flags=re.I).strip("\\").lower()


def their_keys(event: Row) -> Iterator[Fact]:
    kind = event["data_type"]
    if kind == "windows:registry:key_value":
        yield "key", below_mount(event["key_path"]), their_second(event)
    elif kind == "windows:registry:run":
        for entry in event.get("entries") or []:
            name, command = entry.split(": ", 1)
            yield "run", name, command.strip()
    elif (
        kind == "windows:registry:userassist"
        and (event.get("number_of_executions") or 0) > 0
        and their_second(event)
    ):
        if event["value_name"].startswith("UEME_RUNPATH:") or not event["value_name"].startswith("UEME_"):
            yield (
                "ran",
                event["value_name"].split("\\")[-1],
                event["number_of_executions"],
                their_second(event),
            )
    elif kind == "windows:registry:amcache" and event.get("full_path"):
        yield "amcache", plain(event["full_path"])


def our_keys(record: Row) -> Iterator[Fact]:
    yield "key", below_mount(said(record, "Key.Path")), second(said(record, "Key.LastWritten"))
    yield "run", typed(record, "target").split("\\")[-1], typed(record, "command_line")
    yield (
        "ran",
        said(record, "Name").split("\\")[-1],
        int(said(record, "NumberOfExecutions") or 0),
        second(record["time"]),
    )
    yield "amcache", plain(typed(record, "path"))


def their_entries(event: Row) -> Iterator[Fact]:
    is_name = event.get("attribute_type") == 0x30 and event["timestamp_desc"] == "Creation Time"
    # An 8.3 name is the same link as the long one.
    if is_name and "~" not in (event.get("name") or "~"):
        number = event["file_reference"] & 0xFFFF_FFFF_FFFF
        yield number, event["name"].lower(), event["is_allocated"], their_second(event)
        hints = [hint for hint in event.get("path_hints") or [] if hint.startswith("\\") and "~" not in hint]
        if len(hints) == 1 and event["is_allocated"]:
            yield number, hints[0].lower()


def our_entries(record: Row) -> Iterator[Fact]:
    number, name = int(said(record, "EntryNumber")), said(record, "FileName").lower()
    yield number, name, said(record, "InUse") != "false", second(said(record, "Created0x30"))
    yield number, f"{said(record, 'ParentPath')[1:].lower()}\\{name}"


def their_changes(event: Row) -> Iterator[Fact]:
    is_deletion = bool(event["update_reason_flags"] & 0x200)
    yield event["update_sequence_number"], event["filename"], is_deletion, their_second(event)


def our_changes(record: Row) -> Iterator[Fact]:
    is_deletion = "FileDelete" in said(record, "UpdateReasons")
    yield int(said(record, "UpdateSequenceNumber")), said(record, "Name"), is_deletion, second(record["time"])


def their_links(event: Row) -> Iterator[Fact]:
    if event["data_type"] == "windows:lnk:link" and event["timestamp_desc"] in (
        "Creation Time",
        "Not a time",
    ):
        places = plain(event.get("local_path")), plain(event.get("network_path"))
        yield *places, plain(event.get("command_line_arguments")), event.get("file_size"), their_second(event)
    elif event["data_type"] == "olecf:dest_list:entry":
        yield plain(event.get("path")), event.get("hostname") or "", their_second(event)


def our_links(record: Row) -> Iterator[Fact]:
    texts = [plain(said(record, name)) for name in ("LocalPath", "NetworkPath", "Arguments")]
    yield *texts, int(said(record, "FileSize") or 0), second(said(record, "TargetCreated"))
    yield plain(said(record, "Path")), said(record, "Hostname"), second(record["time"])


def their_deletions(event: Row) -> Iterator[Fact]:
    yield plain(event["original_filename"]), event["file_size"], their_second(event)


def our_deletions(record: Row) -> Iterator[Fact]:
    yield plain(said(record, "FileName")), int(said(record, "FileSize")), second(record["time"])


def their_logins(event: Row) -> Iterator[Fact]:
    yield event.get("username") or "", event["pid"], their_second(event)


def our_logins(record: Row) -> Iterator[Fact]:
    yield said(record, "ut_user"), int(said(record, "ut_pid")), second(record["time"])


# Plaso reads a change journal only inside a volume.
DISSECT_JOURNALS = """
import json, pathlib
from dissect.ntfs.usnjrnl import UsnJrnl
with open("events.jsonl", "w") as events:
    for path in pathlib.Path("case").glob("*/*"):
        for change in UsnJrnl(path.open("rb")).records():
            row = {"update_sequence_number": change.Usn, "update_reason_flags": int(change.Reason)}
            row |= {"filename": change.filename, "timestamp": change.timestamp_ns // 1000}
            print(json.dumps(row), file=events)
"""
LINK = rb"L\0\0\0\x01\x14\x02"
READERS = [
    Reader("hives", rb"regf.{24}\0", "winreg", their_keys, our_keys),
    Reader("$MFT", rb"FILE[0*]\0", "mft", their_entries, our_entries),
    Reader("$J", rb"[8-\xff]\0\0\0\x02\0\0\0", "", their_changes, our_changes),
    Reader("shortcuts", LINK, "lnk", their_links, our_links),
    Reader(
        "jump lists",
        rb"\xd0\xcf\x11\xe0|\x02\0\0\0.{12,200}" + LINK,
        "olecf/olecf_automatic_destinations,custom_destinations",
        their_links,
        our_links,
    ),
    Reader(
        "Recycle Bin",
        rb"[\x01\x02]\0{7}.{16,20}[A-Z]\0:|\x05\0\0\0.{8}\x20\x03",
        "recycle_bin,recycle_bin_info2",
        their_deletions,
        our_deletions,
    ),
    Reader("wtmp", rb"[\x01-\x08]\0\0\0.{4}[~a-z]", "utmp", their_logins, our_logins),
]


def gather(reader: Reader, folders: list[Path], case: Path) -> int:
    case.mkdir()
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())
    contents = {
        bytes_: path.name for path in files if re.match(reader.magic, bytes_ := path.read_bytes(), re.S)
    }
    for number, (content, name) in enumerate(contents.items()):
        (case / str(number)).mkdir()
        (case / str(number) / name).write_bytes(content)
    return len(contents)


def compare(reader: Reader, folders: list[Path], plaso: Path, work: Path, list_misses: bool) -> None:
    files = gather(reader, folders, work / "case")
    if reader.parsers:
        quietly = ["-q", "--status-view", "none"]
        extract = [*quietly, "--single-process", "--hashers", "none", "--parsers", reader.parsers]
        their_cost = measure(
            [plaso / "log2timeline", *extract, "--storage-file", "events.plaso", "case"], work
        )
        measure(
            [plaso / "psort", *quietly, "-a", "-o", "json_line", "-w", "events.jsonl", "events.plaso"], work
        )
    else:
        their_cost = measure([plaso / "python", "-c", DISSECT_JOURNALS], work)
    search: Command = [evlock(), "case", "query", "case", "--cache", "cache"]
    our_cost = measure([*search, "--limit", "1"], work)
    listed = subprocess.run(
        [*search, "--limit", "0", "--format", "jsonl"], cwd=work, capture_output=True, check=True
    )
    # evlock gives a record that two files hold once, so facts are not kept apart by file.
    ours = {fact for record in map(json.loads, listed.stdout.splitlines()) for fact in reader.ours(record)}
    with (work / "events.jsonl").open() as events:
        theirs = {fact for event in map(json.loads, events) for fact in reader.theirs(event)}
    missed = list(theirs - ours)
    agreed = len(theirs) - len(missed)
    print(
        f"{reader.name}: {files} files, {agreed} of {len(theirs)} facts agree; "
        f"{our_cost.cpu:.2f} s of CPU, the peer {their_cost.cpu:.1f} s"
    )
    if list_misses:
        print(*missed[:20], sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plaso", type=Path, required=True)
    parser.add_argument("--only", choices=[reader.name for reader in READERS], action="append")
    parser.add_argument("--list-misses", action="store_true")
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    print(processor())
    for reader in READERS:
        if reader.name in (arguments.only or [reader.name]):
            with tempfile.TemporaryDirectory() as work:
                compare(
                    reader, arguments.folders, arguments.plaso.resolve(), Path(work), arguments.list_misses
                )


if __name__ == "__main__":
    main()
