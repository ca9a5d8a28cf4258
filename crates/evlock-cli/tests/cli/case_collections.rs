//! A collection as a responder brings it: a folder, a zip or a tar, with no word of whose it is.

use std::process::Command;

use crate::{case_hosts::hold, workspace::Workspace};

const AUTH: &str = "\
Dec 31 20:00:00 web sshd[1]: Accepted publickey for bob from 10.0.0.8 port 7 ssh2
Jan  1 08:00:00 web sshd[4]: Accepted password for ann from 198.51.100.7 port 6 ssh2
Jan  1 12:00:00 web sshd[8]: Accepted publickey for bob from 10.0.0.8 port 7 ssh2
";
const COVERAGE: &str = "host,kind,from,until\nweb,logon,2025-01-01T00:00:00Z,2027-01-01T00:00:00Z\nweb,script,2025-01-01T00:00:00Z,2027-01-01T00:00:00Z\n";

fn login(user: &str, from: &str, second: u32) -> [u8; 384] {
    let mut entry = [0; 384];
    for (at, part) in [
        (0, &[7][..]),
        (8, b"pts/0"),
        (44, user.as_bytes()),
        (76, from.as_bytes()),
        (340, &second.to_le_bytes()),
    ] {
        entry[at..at + part.len()].copy_from_slice(part);
    }
    entry
}

fn two_hosts() -> Workspace {
    let workspace = Workspace::with(&[
        ("files/one/[root]/etc/hostname", "web\n"),
        ("files/one/[root]/etc/timezone", "Asia/Tokyo\n"),
        ("files/one/[root]/var/log/auth.log", AUTH),
        (
            "files/one/[root]/home/ann/.bash_history",
            "#1767000000\nls\n#1767222060\n/tmp/miner -o pool\n#1768000000\nls\n",
        ),
        ("files/one/[root]/etc/cron.d/sync", "* * * * * root /tmp/miner\n"),
        ("files/two/[root]/etc/hostname", "db\n"),
        ("files/two/[root]/etc/cron.d/sync", "* * * * * root /tmp/miner\n"),
        ("files/coverage.csv", COVERAGE),
    ]);
    // The second is ann's logon once more.
    let logins = [login("ann", "198.51.100.7", 1_760_000_000), login("ann", "198.51.100.7", 1_767_222_001)];
    workspace.write("files/one/[root]/var/log/wtmp", logins.concat());
    workspace
}

const CLAIMS: &str = "supported type: logon, host: web, user: ann, logon_type: ssh, after: 2025-12-31T23:00:00Z, before: 2025-12-31T23:00:00Z
    supported type: logon, host: web, user: ann, count: 2
    unsupported type: logon, host: web, user: ann, count: { at_least: 3 }
    supported type: script_logged, host: web, user: ann, command_line: { contains: miner }, NIGHT
    unsupported type: script_logged, host: db, command_line: { contains: miner }
    unsupported type: executed, host: web, path: /tmp/miner
    supported type: persistence, host: web, path: /tmp/miner
    supported type: persistence, host: db, path: /tmp/miner
    unsupported type: persistence, host: db, path: /tmp/miner, NIGHT
    supported type: absent, of: logon, host: web, user: eve, NIGHT
    unsupported type: absent, of: script_logged, host: web, command_line: { contains: nmap }, NIGHT";

#[test]
fn a_folder_and_its_archives_give_the_same_statuses() {
    for packing in [
        "cp -r files case",
        "tar czf case -C files .",
        "mkdir case && cd files && python3 -m zipfile -c ../case/all.zip *",
    ] {
        let workspace = two_hosts();
        assert!(
            Command::new("sh")
                .args(["-c", packing])
                .current_dir(workspace.path(""))
                .status()
                .unwrap()
                .success()
        );
        hold(&workspace, "--year 2025", CLAIMS);
    }
}

#[test]
fn the_analysts_word_overrules_a_collections_own() {
    let workspace = two_hosts();
    std::fs::rename(workspace.path("files"), workspace.path("case")).unwrap();
    hold(
        &workspace,
        "--source-host victim=two",
        "supported type: persistence, host: victim, path: /tmp/miner
         unsupported type: persistence, host: db, path: /tmp/miner
         supported type: persistence, host: web, path: /tmp/miner",
    );
}

#[test]
fn only_what_the_system_would_start_persists() {
    let unit = |program| format!("[Service]\nExecStart=/bin/{program}\n");
    let workspace = Workspace::with(&[
        ("case/etc/hostname", "web\n"),
        ("case/home/bob/etc/crontab", "* * * * * root /tmp/copy\n"),
        (
            "case/etc/crontab",
            "* * * * * root A=1 nohup /bin/sh /tmp/job>/dev/null\n* * * * * /tmp/userless -x\n",
        ),
        ("case/usr/lib/systemd/system/a.service", &unit("vendor")),
        ("case/etc/systemd/system/a.service", &unit("own")),
        ("case/usr/lib/systemd/user/a.service", &unit("users")),
        ("case/usr/lib/systemd/system/b.service", &unit("amended")),
        ("case/etc/systemd/system/b.service.d/o.conf", "[Service]\nExecStart=\nExecStart=/bin/other\n"),
        ("case/etc/systemd/system/multi-user.target.wants/a.service", ""),
        ("case/etc/systemd/system/multi-user.target.wants/b.service", ""),
    ]);
    let claim = |(status, path)| format!("{status} type: persistence, host: web, path: {path}");
    let persisting = ["/tmp/job", "/bin/own"].map(|path| ("supported", path));
    let others = ["/tmp/copy", "/tmp/userless", "/bin/vendor", "/bin/users", "/bin/amended"]
        .map(|path| ("unsupported", path));
    hold(&workspace, "", &Vec::from_iter(persisting.into_iter().chain(others).map(claim)).join("\n"));
}
