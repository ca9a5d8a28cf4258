//! Whether a record's account is the one that a claim names. An id decides where there is one.

use evlock_artifacts::{Field, Kind, Record};

use crate::{
    compare::{Fit, same_host, same_letters},
    mention::has_word,
    spelling::folded,
    subject::{host_parts, user_parts},
};

/// The accounts that have the same id everywhere, with their names in Windows' commonest languages.
const WELL_KNOWN: [(&str, &[&str]); 5] = [
    ("s-1-5-18", &["system", "localsystem", "local system", "système", "sistema", "система", "systeem"]),
    (
        "s-1-5-19",
        &[
            "local service",
            "localservice",
            "lokaler dienst",
            "service local",
            "servicio local",
            "servizio locale",
            "serviço local",
        ],
    ),
    (
        "s-1-5-20",
        &[
            "network service",
            "networkservice",
            "netzwerkdienst",
            "service réseau",
            "servicio de red",
            "servizio di rete",
            "serviço de rede",
        ],
    ),
    ("s-1-5-7", &["anonymous logon", "anonymous-anmeldung", "анонимный вход"]),
    ("0", &["root"]),
];
/// Of the account whose SID ends in 500, which may also have been renamed.
const ADMINISTRATORS: [&str; 6] = [
    "administrator",
    "administrateur",
    "administrador",
    "администратор",
    "järjestelmänvalvoja",
    "rendszergazda",
];

pub(crate) fn is_id(user: &str) -> bool {
    user.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("s-1-"))
        || user.bytes().all(|byte| byte.is_ascii_digit())
}

/// The id that a name or an id stands for on every machine.
pub(crate) fn well_known(user: &str) -> Option<&'static str> {
    let user = folded(user);
    let (account, domain) = user_parts(&user);
    // `NT AUTHORITY` is translated too; any other domain's `system` is an account like any other.
    let is_authority = |domain: &str| domain.split([' ', '-']).any(|word| word == "nt");
    let found = WELL_KNOWN.iter().find(|(id, names)| *id == account || names.contains(&account));
    found.filter(|_| domain.is_none_or(is_authority)).map(|(id, _)| *id)
}

/// The claim may leave the domain out, and may not add one.
pub(crate) fn name_fit(claimed: &str, recorded: &str) -> Option<Fit> {
    let ((account, domain), (claimed, claimed_domain)) = (user_parts(recorded), user_parts(claimed));
    match (claimed_domain, domain) {
        _ if !same_letters(account, claimed) => None,
        (None, _) => Some(Fit::Agrees),
        (Some(claimed), Some(domain)) if same_letters(claimed, domain) => Some(Fit::Agrees),
        (Some(claimed), Some(domain)) if same_host(claimed, domain) => {
            Some(Fit::Nearly(format!("that the domain {domain} is {claimed}: only their first labels agree")))
        }
        _ => None,
    }
}

/// On Linux, kim and Kim are two accounts.
pub(crate) fn minds_case(record: &Record) -> bool {
    matches!(record.get(Field::Channel), Some("syslog" | "auditd" | "wtmp"))
}

pub(crate) fn user_fit(claimed: &str, record: &Record) -> Option<Fit> {
    let (name, id) = (record.get(Field::User), record.get(Field::UserId));
    // A table's 0 may be any system's first user.
    let is_of_linux = || id.is_some() || record.get(Field::Path).is_some_and(|path| path.starts_with('/'));
    let known = well_known(claimed).filter(|known| *known != "0" || is_of_linux());
    if id.is_some_and(|id| id.eq_ignore_ascii_case(claimed))
        || known.is_some() && known == id.or(name).and_then(well_known)
    {
        return Some(Fit::Agrees);
    }
    if record.kind.is_of_cloud() {
        return record.all(Field::Actor).find_map(|name| name_fit(claimed, name));
    }
    let has_its_case = |name: &&str| !minds_case(record) || user_parts(name).0 == user_parts(claimed).0;
    name.filter(has_its_case).and_then(|name| name_fit(claimed, name)).or_else(|| {
        let login =
            record.get(Field::Actor).filter(|_| record.kind == Kind::ProcessStart).filter(has_its_case)?;
        name_fit(claimed, login)?;
        Some(Fit::Nearly(format!(
            "that it ran under that account: {login} had logged in, and it ran as {}",
            name?
        )))
    })
}

/// Whether an account that does not fit may be the claimed one all the same.
pub(crate) fn may_be_user(claimed: &str, record: &Record) -> bool {
    let claimed = folded(claimed);
    let (account, id) = (user_parts(&claimed).0, record.get(Field::UserId));
    let is_like = |recorded: &str| like_name(&claimed, &folded(recorded));
    let is_machine = |name: &str| {
        let host = record.get(Field::Host).map(|host| host_parts(host).0);
        user_parts(name).0.strip_suffix('$').zip(host).is_some_and(|(name, host)| same_letters(name, host))
    };
    let ran_through = || [Field::Actor, Field::Target].into_iter().filter_map(|field| record.get(field));
    let name = record.get(Field::User).filter(|_| !is_id(&claimed) || id.is_none());
    name.is_some_and(|name| is_like(name) || well_known(&claimed) == Some("s-1-5-18") && is_machine(name))
        || name.is_none() && !is_id(&claimed)
        || record.kind.is_of_cloud() && may_be_actor(&claimed, record)
        || ADMINISTRATORS.contains(&account) && id.is_some_and(|id| id.ends_with("-500"))
        || record.kind == Kind::ProcessStart && ran_through().any(is_like)
        || record.all(Field::Mention).any(|other| folded(other) == account)
}

/// A person stands in an ARN as its last step or a role's session, and behind an address under any domain.
pub(crate) fn may_be_actor(claimed: &str, record: &Record) -> bool {
    let claimed = folded(claimed);
    let last = user_parts(claimed.rsplit(['/', ':']).next().unwrap_or_default()).0;
    let is_like = |name: &str| {
        has_word(&folded(name), last) || !record.kind.is_of_cloud() && is_id(name) != is_id(last)
    };
    record.all(Field::Actor).chain(record.all(Field::Mention)).any(is_like)
}

/// A NetBIOS domain need not look like its DNS name, and an id may be anyone's.
fn like_name(claimed: &str, recorded: &str) -> bool {
    let ((a, a_domain), (b, b_domain)) = (user_parts(claimed), user_parts(recorded));
    let is_netbios =
        |domain: &str| !domain.contains('.') && !matches!(domain, "builtin" | "local" | "localhost");
    let are_two_netbios_domains =
        a_domain.zip(b_domain).is_some_and(|(a, b)| a != b && is_netbios(a) && is_netbios(b));
    is_id(a) != is_id(b) || a == b && !are_two_netbios_domains
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_tells_accounts_apart_only_where_it_must() {
        let same_user = |recorded, claimed| name_fit(claimed, recorded).is_some();
        assert!(same_user("CORP\\Ann", "ann") && same_user("CORP\\Ann", "ann@corp.example"));
        assert!(!same_user("CORP\\Ann", "LAB\\ann") && !same_user("ann", "CORP\\ann"));
        assert!(like_name("ann@contoso.com", r"corp\ann") && !like_name(r"lab\ann", r"corp\ann"));
        assert_eq!(well_known(r"AUTORITE NT\Système"), well_known("SYSTEM"));
        assert_eq!(well_known(r"CORP\system"), None);
    }
}
