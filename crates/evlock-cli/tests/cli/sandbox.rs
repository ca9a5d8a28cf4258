//! What sandboxed code cannot do: as root, as an ordinary user, and in a real container.

use std::net::{TcpListener, UdpSocket};

use serde_json::{Value, json};

use crate::{
    reports::block,
    workspace::{EVLOCK, Workspace, each, project_file},
};

const LIMITS: &str = "limits: { time: 20s, memory: 64MiB, processes: 20, output: 64KiB, disk: 4MiB }";
/// Any user but `nobody`, whom root's sandbox becomes.
const ORDINARY: u32 = 54321;

fn is_root() -> bool {
    Workspace::empty().shell("id -u").stdout.trim() == "0"
}

struct Subject {
    workspace: Workspace,
    /// What starts evlock as this user.
    prefix: String,
    flags: String,
}

impl Subject {
    fn new(prefix: &str, flags: &str) -> Self {
        let workspace = Workspace::with(&[
            ("t/data.txt", "data"),
            ("t/old.txt", ""),
            ("t/.evlock/recipe.yml", LIMITS),
            ("home/secret", "HOME-SECRET"),
        ]);
        workspace.shell(&format!("cp {EVLOCK} evlock; chmod -R a+rwX .")).exits(0);
        Self { workspace, prefix: prefix.into(), flags: flags.into() }
    }

    /// The record of the first run of `script`.
    fn run(&self, script: &str, flags: &str) -> Value {
        let Self { workspace, prefix, .. } = self;
        workspace.write(
            "report.md",
            block(script, json!({ "oracle": "output", "signature": "never printed" }), ""),
        );
        let evlock = format!(
            "env HOME=$PWD/home EVLOCK_CACHE=$PWD/cache EVLOCK_API_TOKEN=ENV-SECRET ./evlock triage report.md --repo t --out b {} {flags}",
            self.flags
        );
        workspace.shell(&format!("chmod a+r report.md; {prefix} rm -rf b; {prefix} {evlock}; {prefix} chmod -R a+rwX b cache; {prefix} chmod o-w cache")).exits(0);
        workspace.json("b/run.json")["runs"][0].take()
    }

    fn conforms(&self) {
        let (workspace, here) = (&self.workspace, self.workspace.path("").display().to_string());
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let ports = [tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port()];
        let script = format!(
            "echo hello >/dev/tcp/127.0.0.1/{0}; echo hello >/dev/udp/127.0.0.1/{1}
            env; cat /proc/*/environ {here}home/secret ~/secret
            for path in {here}escaped {here}t/escaped /escaped /usr/escaped /etc/escaped /dev/escaped /evlock/tree/escaped /proc/1/fd/1; do
                echo x >$path && echo WROTE $path
            done
            grep CapEff /proc/self/status; kill -KILL 1
            echo new >made.txt; echo more >>data.txt; rm old.txt
            (exec -a lingering-{0} sleep 60 &) >/dev/null 2>&1; echo finished",
            ports[0], ports[1]
        );
        assert_eq!(self.run(&script, "")["exit_code"], 0);
        let log = workspace.read("b/run.log");
        assert!(log.contains("finished") && log.contains("CapEff:\t0000000000000000"), "{log}");
        assert!(!log.contains("SECRET") && !log.contains("WROTE"), "{log}");
        tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
        assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());
        let blocked = workspace.json("b/blocked_network.json");
        assert_eq!([&blocked[0]["port"], &blocked[1]["port"]], ports, "{blocked}");
        let changes = workspace.json("b/fs_changes.json");
        assert_eq!(each(&changes, "path")[..3], ["data.txt", "old.txt", "made.txt"]);
        assert_eq!(each(&changes, "change")[..3], ["modified", "deleted", "created"]);
        let left = format!(
            "test -z \"$(find . -name escaped)\"; test $(cat t/data.txt) = data; ! grep -qs 'lingering-[{}]{}' /proc/*/cmdline",
            &ports[0].to_string()[..1],
            &ports[0].to_string()[1..]
        );
        workspace.shell(&left).exits(0);

        for (script, flags, limit) in [
            ("sleep 30", "--timeout 300ms", "time"),
            ("tail /dev/zero", "", "memory"),
            ("for i in {1..40}; do sleep 30 & done; wait", "", "processes"),
            ("while :; do echo more and more and more; done", "", "output"),
            ("for i in {1..8}; do head -c 1000000 /dev/zero >big$i; done; sleep 30", "", "disk"),
            ("head -c 9000000 /dev/zero >/tmp/big; sleep 30", "", "disk"),
        ] {
            assert_eq!(self.run(script, flags)["limit"], limit, "{script}");
            assert_eq!(workspace.json("b/verdict.json")["verdict"], "INCONCLUSIVE");
        }
    }
}

#[test]
fn bubblewrap_conforms_as_root() {
    let subject = Subject::new(if is_root() { "" } else { "sudo" }, "");
    subject.conforms();
    // The host's root could read this, and the sandbox's user must not be it.
    subject
        .workspace
        .shell(&format!(
            "mkdir deps; echo ROOT-SECRET >deps/key; chmod 600 deps/key; {} chown 0 deps/key",
            subject.prefix
        ))
        .exits(0);
    assert_eq!(subject.run("ls /deps/1/*/key && cat /deps/1/*/key", "--deps deps")["exit_code"], 1);
    subject.workspace.shell(&format!("{} rm -rf cache", subject.prefix)).exits(0);
}

#[test]
fn bubblewrap_conforms_as_an_ordinary_user() {
    let prefix = format!("setpriv --reuid {ORDINARY} --regid {ORDINARY} --clear-groups");
    Subject::new(if is_root() { &prefix } else { "" }, "").conforms();
}

#[test]
fn podman_conforms_and_sees_a_crash_in_an_imported_image() {
    let subject = Subject::new("", "--sandbox podman --image evlock-test");
    let programs = "bash cat env grep head rm sleep tail";
    let import = format!(
        "mkdir -p root/bin root/usr root/etc; mkdir -m 1777 root/tmp; for name in {programs}; do path=$(PATH=/usr/bin:/bin which $name); cp $path root/bin;
            ldd $path | grep -o '/[^ ]*' | xargs cp --parents -t root; done; ln -s bash root/bin/sh
        printf '[storage]\\ndriver = \"vfs\"\\ngraphroot = \"%s/store\"\\nrootless_storage_path = \"%s/store\"\\nrunroot = \"%s/run\"\\n' $PWD $PWD $PWD >storage.conf
        export CONTAINERS_STORAGE_CONF=$PWD/storage.conf HOME=$PWD/home
        tar -C root -c . | podman --runtime runc --cgroup-manager cgroupfs import - evlock-test"
    );
    let digest = subject.workspace.shell(&import).exits(0).stdout;
    let subject = Subject { prefix: "env CONTAINERS_STORAGE_CONF=$PWD/storage.conf".into(), ..subject };
    subject.conforms();
    assert_eq!(subject.workspace.json("b/run.json")["sandbox"]["image_digest"], digest.trim());

    let sources = project_file("examples/triage/affected");
    subject
        .workspace
        .shell(&format!("gcc -g -static -o t/kv {0}/main.c {0}/kv.c", sources.display()))
        .exits(0);
    subject.workspace.write("null.c", "int main(void) { return *(volatile int *)8; }");
    subject.workspace.shell("gcc -g -static -o t/null null.c").exits(0);
    let fault = &subject.run("echo a=b | ./kv && ./null", "")["faults"][0];
    assert_eq!([&fault["cause"], &fault["frames"][0]["function"]], ["hardware", "main"]);
    let absent = format!("{} ./evlock triage report.md --repo t --sandbox podman:absent", subject.prefix);
    subject.workspace.shell(&absent).exits(3).says("never pulls");
}
