//! wtmp and btmp, shells' histories, crontabs and units.

use evlock_artifacts::Field::*;

use crate::{found, found_at, laid_out, survives_damage, tarred};

fn login(kind: u8, line: &str, user: &str, host: &str) -> Vec<u8> {
    let time = 1_772_442_000u32.to_le_bytes();
    laid_out(
        384,
        &[(0, &[kind]), (8, line.as_bytes()), (44, user.as_bytes()), (76, host.as_bytes()), (340, &time)],
    )
}

#[test]
fn a_login_record_is_a_success_only_in_a_file_that_is_known_for_them() {
    let (fields, ann) = ([User, Ip, Outcome, LogonType], login(7, "pts/0", "ann", "203.0.113.9"));
    let wtmp = [
        &ann[..],
        &login(7, "pts/1", "ann", "tmux(7).%0"),
        &[0; 384],
        &login(6, "tty1", "LOGIN", ""),
        &login(8, "pts/0", "", ""),
    ]
    .concat();
    let read = found_at("wtmp", &wtmp);
    assert_eq!(
        read.show(&fields),
        ["logon|ann|203.0.113.9|accepted|", "session|ann|||", "other|||routine|", "logoff||||"]
    );
    assert_eq!((read.time(0), read.lost()), ("2026-03-02T09:00:00Z".into(), 1));
    assert_eq!(found_at("btmp.1", &ann).show(&fields), ["logon|ann|203.0.113.9|failed|"]);
    assert_eq!(found_at("copy", &ann).show(&fields), ["logon|ann|203.0.113.9||"]);
    assert_eq!(
        found(login(6, "ssh:notty", "root", "203.0.113.9")).show(&fields),
        ["logon|root|203.0.113.9|failed|ssh"]
    );
    survives_damage("wtmp", &wtmp);
}

#[test]
fn a_history_gives_each_command_with_its_own_time() {
    for (name, text, second) in [
        (".bash_history", "ls\n#1772442000\nid -u\nexit\n", "id -u"),
        (".zsh_history", "ls\n: 1772442000:0;id \\\n-u\nexit\n", "id \n-u"),
        (
            "fish_history",
            "- cmd: ls\n- cmd: id -u\n  when: 1772442000\n  paths:\n    - a\n- cmd: exit\n",
            "id -u",
        ),
    ] {
        let found = found_at(&format!("home/ann/{name}"), text);
        assert_eq!(
            found.show(&[User, CommandLine]),
            ["script|ann|ls", &format!("script|ann|{second}"), "script|ann|exit"]
        );
        assert_eq!([0, 1, 2].map(|index| found.time(index)), ["", "2026-03-02T09:00:00Z", ""]);
    }
    // Typed text never passes for a log.
    let forged = "Mar  2 09:00:00 web sshd[1]: Accepted password for ann from 203.0.113.9 port 1 ssh2\n";
    assert_eq!(found_at("root/.bash_history", forged).show(&[User]), ["script|root"]);
}

#[test]
fn only_the_systems_crontabs_name_a_user() {
    let (fields, table) = (
        [User, Name, CommandLine, Outcome],
        "# m h\n#* * * * * root /off\nMAILTO=a\n*/5 * * * mon\troot\t/tmp/a -x\n",
    );
    assert_eq!(found_at("etc/cron.d/a", table).show(&fields)[1..], ["task_created|root|a|/tmp/a -x|"]);
    assert_eq!(found_at("etc/cron.d/a.bak", table).show(&[Outcome])[1..], ["task_created|unknown"]);
    assert_eq!(
        found_at("var/spool/cron/crontabs/ann", "@reboot curl a.example\n").show(&fields),
        ["task_created|ann|curl|curl a.example|"]
    );
}

#[test]
fn a_service_starts_by_itself_only_if_a_unit_wants_it() {
    let unit = b"[Service]\nExecStart=/old\nExecStart=\nExecStart=-/opt/a \\\n# no\n -x\n[Install]\nWantedBy=multi-user.target\n";
    let found = found(tarred(&[
        ("a/lib/systemd/system/on.service", unit),
        ("a/lib/systemd/system/timed.service", unit),
        ("b/lib/systemd/system/on.service", unit),
        ("a/etc/systemd/system/multi-user.target.wants/on.service", b"-> /lib/systemd/system/on.service"),
        ("a/etc/systemd/system/timers.target.wants/timed.timer", b"-> /lib/systemd/system/timed.timer"),
    ]));
    assert_eq!(
        found.show(&[Target, Path, Outcome]),
        [
            "service_installed|on.service|/opt/a|",
            "service_installed|timed.service|/opt/a|",
            "service_installed|on.service|/opt/a|unknown"
        ]
    );
}
