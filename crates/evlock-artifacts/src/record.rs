//! One shape for a record of any artifact. A reader says what a record is; it never says what it proves.

use std::{cmp::Ordering, ops::Range};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Whole;

/// Declares an enum whose variants have one spelling, in rules, the index and every output.
macro_rules! vocabulary {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            pub fn named(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.as_str() == word)
            }
        }
    };
}

vocabulary! {
    /// What a record is. Each kind's words for [`Field::Outcome`] stand here; a record that does not
    /// say has no outcome.
    Kind {
        /// `auth_failed` or `auth_passed`, by the receiving server's own header alone.
        Mail = "mail",
        /// One attachment, with the outcome, sender, recipient, subject and message id of its mail.
        Attachment = "attachment",
        /// `malicious`, `suspicious`, `clean`, `not_found` or `known_file`.
        Reputation = "reputation",
        /// `top_level`, `subframe`, `redirect` or `synced`.
        Visit = "visit",
        /// `complete`, `started` or `interrupted`.
        Download = "download",
        /// A file was created or written, as in Sysmon 11.
        FileCreated = "file_created",
        /// Sysmon 15. The path is the file's, and the target is the stream's name. `other_stream` if that
        /// is not the one that marks a download, `unpacked` if the mark was copied from a local archive, and
        /// `unhashed` if Sysmon could read no content.
        FileStream = "file_stream",
        Amcache = "amcache",
        Shimcache = "shimcache",
        /// A file was opened in a viewer, previewed or loaded as a library.
        FileOpened = "file_opened",
        /// Sysmon 1, Security 4688, auditd `execve`. `failed` if the call failed.
        ProcessStart = "process_start",
        ProcessEnd = "process_end",
        /// One record for each time of running that the file holds.
        Prefetch = "prefetch",
        /// A row of a process listing. Its time is the process's start, if that is given.
        Process = "process",
        /// `answered` or `failed`. The addresses in the answer are its `ip` values.
        Dns = "dns",
        /// `established`, `attempted`, `rejected`, `blocked` or `listening`.
        Connection = "connection",
        /// A request that a proxy or a sensor saw: `succeeded`, `failed`, `blocked`, or `cached` if the
        /// proxy answered without asking the server. In a server's own log it is `served` or `failed`.
        Request = "request",
        /// A file that a sensor saw on the wire: `sent` by the client, `received` by it, `partial`, or
        /// `refused` if the server answered an upload with an error.
        Transfer = "transfer",
        /// System 7045 and Security 4697. The path is the program, and the target is the service.
        /// `disabled` or `on_demand` if it does not start with the system, and `unknown` if its word is not understood.
        ServiceInstalled = "service_installed",
        /// Security 4698. The path is the program, and the target is the task. `disabled`, `on_demand` or `unknown`
        /// as for a service.
        TaskCreated = "task_created",
        /// Sysmon 13: `run_key` if the key starts programs. The target is the key, and the path is the
        /// program that the value names, not the one that wrote it.
        RegistrySet = "registry_set",
        /// Sysmon 21: `created`, `modified` or `deleted`.
        WmiBinding = "wmi_binding",
        /// `accepted` or `failed`. The user is who logged on, and the ip is where from.
        Logon = "logon",
        /// The end of a session, or of its connection.
        Logoff = "logoff",
        /// A further line about a session that a `logon` tells of: `accepted`, if it shows that one began.
        Session = "session",
        /// A server checked an account's credentials, or gave it a ticket for the `target`: `accepted` or `failed`.
        Authentication = "authentication",
        /// Of the `user`'s account: `created`, `deleted`, `enabled`, `disabled`, `locked`, `password_set` or `changed`.
        AccountChange = "account_change",
        /// Of the `group`: `created` or `deleted`; or `added` or `removed`, of the `user`.
        GroupChange = "group_change",
        /// The user was `granted` privileges at logon, `used` one, or `failed` to. The target is whom they became.
        PrivilegeUse = "privilege_use",
        FileChanged = "file_changed",
        FileDeleted = "file_deleted",
        /// A network share, the `target`, was opened: `accepted` or `failed`.
        ShareAccess = "share_access",
        /// What a shell was given, as the `command_line`.
        Script = "script",
        /// A security product named a threat, the `target`.
        Detection = "detection",
        /// A defence, the `target`, was `disabled`, `enabled` or `changed`.
        DefenceChange = "defence_change",
        /// The last run of a program, as BAM or UserAssist keeps it.
        LastRun = "last_run",
        /// Another way to start by itself, such as a shortcut in a start-up folder. `disabled` if it is turned off.
        StartupEntry = "startup_entry",
        /// An entry of a volume's file table, dated by its creation, and `deleted` if it is no longer in use. `linked`
        /// if a shortcut tells of it, and `seen` if the change journal names it at that time.
        FileEntry = "file_entry",
        /// At a cloud or identity provider: `accepted` or `failed`.
        SignIn = "sign_in",
        /// Anything else that such a provider audits: `succeeded` or `failed`.
        ApiCall = "api_call",
        /// A statement that logging of the kind in `target` was on, from its time to `until`.
        Coverage = "coverage",
        /// A log, the `target`, was `cleared`; logging `stopped` or was `reduced`; or it was set up anew, or dropped events.
        LogGap = "log_gap",
        /// `boot`, `shutdown`, or `renamed` from the `target`. A line that is understood and of no other kind is
        /// `routine`, or `failed` if it is of an attempt that came to nothing.
        Other = "other",
    }
}

vocabulary! {
    /// What a record can say. Only `url`, `domain`, `ip`, `recipient`, `mention`, `actor` and `action` may be repeated.
    Field {
        /// The machine that the record is about, as it names it.
        Host = "host",
        User = "user",
        /// The whole path of the file or program that the record is about.
        Path = "path",
        /// Its file name. Set whenever `path` is.
        Name = "name",
        /// Present if the tool cuts names, and this one is long enough to have been cut.
        NameCut = "name_cut",
        /// Hashes are in lower case, and of that same file.
        Sha256 = "sha256",
        Sha1 = "sha1",
        Md5 = "md5",
        /// Process ids are decimal.
        Pid = "pid",
        Guid = "guid",
        ParentPath = "parent_path",
        ParentName = "parent_name",
        ParentPid = "parent_pid",
        ParentGuid = "parent_guid",
        CommandLine = "command_line",
        /// The side that began a connection, request or query.
        SourceIp = "source_ip",
        SourcePort = "source_port",
        /// The other side.
        Ip = "ip",
        Port = "port",
        Protocol = "protocol",
        /// `inbound` if the record's host and program are at `ip`, and accepted the connection.
        Direction = "direction",
        /// In lower case, with no final dot. Set whenever `url` is.
        Domain = "domain",
        Url = "url",
        Referrer = "referrer",
        /// Payload bytes from the side that began.
        BytesOut = "bytes_out",
        /// The sensor's id of the connection.
        Flow = "flow",
        Outcome = "outcome",
        /// Bare addresses.
        Sender = "sender",
        Recipient = "recipient",
        Subject = "subject",
        MessageId = "message_id",
        Target = "target",
        /// When a process, connection or download ended or a coverage stops, in RFC 3339 and UTC.
        Until = "until",
        Provider = "provider",
        Channel = "channel",
        EventId = "event_id",
        /// The source's own id for the record: an `evidence_id` column or an `Evidence-ID` header.
        Alias = "alias",
        /// Present if a value was redacted; it names which. A redacted value is left out.
        Redacted = "redacted",
        /// The source's own words for the outcome, or the rest of a record of no known kind.
        Detail = "detail",
        /// Something else that the record names, and proves nothing of: a program's original name, a task's
        /// further action, an alias in a DNS answer, the account that started a program for another.
        Mention = "mention",
        /// When the event itself says that it took place, if that is a second or more from the record's time.
        Occurred = "occurred",
        /// The user's SID or uid.
        UserId = "user_id",
        /// Who did it to the user, or through that account: an administrator, or the login user behind sudo.
        Actor = "actor",
        /// Windows' number, or on Linux the way in: `ssh`, `console`, `su`, `sudo` or `cron`.
        LogonType = "logon_type",
        /// How the user proved who they are, such as `password`, `publickey` or `Kerberos`.
        Method = "method",
        /// The name that the client gave for itself.
        Workstation = "workstation",
        Session = "session",
        Group = "group",
        /// A provider's own name for what was done.
        Action = "action",
        /// How many like events one line stands for.
        Repeats = "repeats",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time {
    /// A time with no zone is held as if it were UTC.
    pub at: Timestamp,
    pub has_zone: bool,
    /// Only the day is known, and `at` is its start.
    pub is_day: bool,
    /// What happened then, such as `received` or `last run`.
    pub meaning: &'static str,
}

impl Time {
    /// The meaning of a time by which something was in place, such as the last change to a registry key.
    pub const PRESENT_BY: &str = "present by";

    /// Whether it is only the latest that the event can have been.
    pub fn is_bound(self) -> bool {
        self.meaning == "listed" || self.meaning == Self::PRESENT_BY
    }
}

/// Where a record lies: enough to read it again without reading the rest, where the format allows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// Its file within an archive. That of a `.gz` is the empty name.
    pub member: Option<String>,
    /// Its bytes as stored, in the file or the unpacked member; all of them if it has none of its own.
    pub bytes: Range<u64>,
    /// Tells apart the records that begin at the same byte. It depends on the file's bytes alone.
    pub item: u64,
}

impl Ord for Position {
    fn cmp(&self, other: &Self) -> Ordering {
        let place = |position: &Self| (position.bytes.start, position.item, position.bytes.end);
        (&self.member, place(self)).cmp(&(&other.member, place(other)))
    }
}

impl PartialOrd for Position {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub kind: Kind,
    pub position: Position,
    /// Names it for a person where a byte range does not, such as `visits row 7` or `EventRecordID 90`.
    pub locator: Option<String>,
    pub time: Option<Time>,
    /// No value is empty.
    pub fields: Vec<(Field, String)>,
    /// All that the source said.
    pub whole: Whole,
    /// Its place in its log, where the log counts its records.
    pub number: Option<u64>,
}

impl Kind {
    /// Whether its `ip` is where the user came from.
    pub fn is_of_access(self) -> bool {
        matches!(self, Self::Logon | Self::Logoff | Self::Session | Self::Authentication)
            || self.is_of_cloud()
    }

    pub fn is_of_cloud(self) -> bool {
        matches!(self, Self::SignIn | Self::ApiCall)
    }
}

impl Record {
    pub fn is_inbound(&self) -> bool {
        self.get(Field::Direction).is_some()
    }

    /// Every value that it holds, typed or not.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(_, value)| value.as_str()).chain(self.whole.iter().map(|said| said.value))
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        self.all(field).next()
    }

    pub fn all(&self, field: Field) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |(name, _)| *name == field).map(|(_, value)| value.as_str())
    }
}
