# What programs do with their arguments. Any other is assumed to take a quoted word as data, and a proof says so.
shell: sh bash zsh dash ksh csh tcsh ash fish cmd powershell pwsh
runner:
  # Interpreters.
  - python pypy node nodejs deno bun perl ruby php lua rscript osascript tclsh groovy java awk gawk sed jq expect gdb
  - psql mysql sqlite mongo mongosh redis-cli let
  # These start the program that an argument names.
  - eval exec source command trap ssh sshpass rsh su sudo doas runuser pkexec env xargs parallel nohup nice ionice timeout time
  - watch setsid stdbuf flock chroot nsenter unshare strace busybox screen tmux at crontab docker podman kubectl adb
  - npx npm yarn pip make start call open xdg-open
  # These have an option that names a program, such as `--upload-pack`, and quoting leaves an option as it is.
  - git hg svn find tar zip rsync scp sftp sort split man vi vim gcc go cargo nmap tcpdump wget sendmail gs
inert: basename cat df dirname echo head host id ls nslookup ping readlink sleep stat tail traceroute uname uptime which whois
