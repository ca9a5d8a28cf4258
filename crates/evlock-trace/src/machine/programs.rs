//! The programs that do more with an argument than take it as data.

const SHELLS: &str = "sh bash zsh dash ksh csh tcsh ash fish cmd powershell pwsh";
const INTERPRETERS: &str = "python pypy node nodejs deno bun perl ruby php lua rscript osascript tclsh groovy java awk gawk sed \
    psql mysql sqlite mongo mongosh redis-cli";
/// These start the program that an argument names.
const LAUNCHERS: &str = "eval exec source command trap ssh sshpass rsh su sudo doas runuser pkexec env xargs parallel nohup nice \
    ionice timeout time watch setsid stdbuf flock chroot nsenter unshare strace busybox screen tmux at crontab docker podman \
    kubectl adb npx npm yarn pip make start call";
/// These have an option that names a program, such as `--upload-pack`, and quoting leaves an option as it is.
const WITH_HOOKS: &str = "git hg find tar zip rsync scp";

/// `/usr/bin/python3.12` and `Python.exe` are both `python`.
fn is_among(programs: &str, word: &str) -> bool {
    let file = word.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe");
    let name = file.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    programs.split_whitespace().any(|program| program.eq_ignore_ascii_case(name))
}

pub(super) fn is_shell(word: &str) -> bool {
    is_among(SHELLS, word)
}

pub(crate) fn runs_its_arguments(word: &str) -> bool {
    matches!(word, "$SHELL" | "${SHELL}")
        || [SHELLS, INTERPRETERS, LAUNCHERS, WITH_HOOKS].iter().any(|programs| is_among(programs, word))
}
