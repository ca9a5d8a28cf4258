//! SSH signatures over `manifest.json`, as `ssh-keygen -Y` makes and checks them.

use evlock_core::{Cause, ErrorCode, text::Decoded};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

const NAMESPACE: &str = "evlock-bundle";

/// Signs `manifest` with an OpenSSH private key. Gives the signature and the key's fingerprint.
pub fn sign(manifest: &[u8], key: &[u8]) -> Result<(String, String), Cause> {
    let key = PrivateKey::from_openssh(key).map_err(|_| match key.starts_with(b"ssh-") {
        true => "it is the public key; give the private one, whose name has no `.pub`",
        false => "not an OpenSSH private key",
    })?;
    if key.algorithm() != Algorithm::Ed25519 {
        return Err(ErrorCode::Unsupported.because(format!(
            "it is an {} key; make an Ed25519 one with `ssh-keygen -t ed25519`",
            key.algorithm()
        )));
    }
    if key.is_encrypted() {
        return Err(ErrorCode::Unsupported.because(format!(
            "it has a passphrase; sign with `ssh-keygen -Y sign -n {NAMESPACE} -f KEY manifest.json`"
        )));
    }
    let signature =
        key.sign(NAMESPACE, HashAlg::Sha512, manifest).and_then(|signature| signature.to_pem(LineEnding::LF));
    Ok((signature.map_err(|error| error.to_string())?, key.fingerprint(HashAlg::Sha256).to_string()))
}

/// The key that made a good signature. Only [`verify`] gives one.
pub struct Signer(PublicKey);

impl Signer {
    pub fn fingerprint(&self) -> String {
        self.0.fingerprint(HashAlg::Sha256).to_string()
    }
}

pub fn verify(manifest: &[u8], armoured: &[u8]) -> Result<Signer, Cause> {
    let signature = SshSig::from_pem(armoured).map_err(|_| "is not an SSH signature")?;
    // The armour and the version field are not signed, so only their one usual form is accepted.
    if signature.version() != SshSig::VERSION
        || !signature.to_pem(LineEnding::LF).is_ok_and(|pem| pem.as_bytes() == armoured)
    {
        return Err("is not written as ssh-keygen writes it; its line ends or spacing were changed".into());
    }
    if signature.algorithm() != Algorithm::Ed25519 {
        return Err(ErrorCode::Unsupported
            .because(format!("is an {} signature, and only Ed25519 is accepted", signature.algorithm())));
    }
    if signature.namespace() != NAMESPACE {
        return Err(format!("was made for another purpose than {NAMESPACE}").into());
    }
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, manifest, &signature).map_err(|_| "does not match manifest.json")?;
    Ok(Signer(key))
}

/// The keys of an `allowed_signers` file that may sign bundles now, with their principals.
pub struct AllowedSigners(Vec<(String, PublicKey)>);

impl AllowedSigners {
    /// Reads the format of ssh-keygen(1). As there, a line that cannot be used grants nothing and does
    /// not stop the others; it is the error only if no line allows a signer.
    pub fn parse(bytes: &[u8]) -> Result<Self, Cause> {
        let (mut signers, mut fault) = (Vec::new(), None);
        for (number, line) in (1..).zip(Decoded::new(bytes)?.text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                match parse_line(line) {
                    Ok(signer) => signers.extend(signer),
                    Err(cause) => fault = fault.or(Some(cause.at(format!("line {number}")))),
                }
            }
        }
        fault.filter(|_| signers.is_empty()).map_or(Ok(Self(signers)), Err)
    }

    pub fn principal_of(&self, signer: &Signer) -> Option<&str> {
        self.0
            .iter()
            .find(|(_, key)| key.key_data() == signer.0.key_data())
            .map(|(principal, _)| principal.as_str())
    }
}

fn split_outside_quotes(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut quoted = false;
    let parts = text.split(|c| {
        quoted ^= c == '"';
        !quoted && is_separator(c)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn parse_line(line: &str) -> Result<Option<(String, PublicKey)>, Cause> {
    let fields = split_outside_quotes(line, char::is_whitespace);
    let key_at = |index: usize| PublicKey::from_openssh(&fields.get(index..index + 2)?.join(" ")).ok();
    let is_another_type = |field: &&str| {
        Algorithm::new_certificate(field).is_ok()
            || Algorithm::new(field).is_ok_and(|kind| kind != Algorithm::Ed25519)
    };
    let (options, key) = match (key_at(1), key_at(2)) {
        (Some(key), _) => ("", key),
        (None, Some(key)) => (fields[1], key),
        // No other type of key, and no certificate, can have made a signature that is accepted.
        (None, None) if fields.iter().skip(1).take(2).any(is_another_type) => return Ok(None),
        (None, None) => return Err("expected `principal [options] key-type key`".into()),
    };
    let principals = fields[0].trim_matches('"');
    // A negated pattern only takes identities away.
    let mut usable = principals.split(',').any(|pattern| !pattern.is_empty() && !pattern.starts_with('!'));
    for option in split_outside_quotes(options, |c| c == ',') {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let value = value.trim_matches('"');
        usable &= match name.to_lowercase().as_str() {
            "cert-authority" => false,
            "namespaces" => allows_bundles(value),
            "valid-after" => Timestamp::now() >= parse_time(value)?,
            "valid-before" => Timestamp::now() <= parse_time(value)?,
            _ => return Err(format!("unknown option {name}").into()),
        };
    }
    Ok(usable.then(|| (principals.into(), key)))
}

fn allows_bundles(patterns: &str) -> bool {
    patterns.split(',').any(matches_namespace)
        && !patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(matches_namespace)
}

/// The patterns of ssh_config(5) have only `*` and `?`.
fn matches_namespace(pattern: &str) -> bool {
    // Whether the pattern so far matches the namespace's first 0, 1, 2... bytes.
    let mut matched = [false; NAMESPACE.len() + 1];
    matched[0] = true;
    for sign in pattern.bytes() {
        let before = matched;
        matched[0] &= sign == b'*';
        for (at, byte) in NAMESPACE.bytes().enumerate() {
            matched[at + 1] = match sign {
                b'*' => before[at + 1] || matched[at],
                _ => before[at] && (sign == b'?' || sign == byte),
            };
        }
    }
    matched[NAMESPACE.len()]
}

/// `YYYYMMDD[HHMM[SS]]` in local time, or in UTC with a `Z`.
fn parse_time(text: &str) -> Result<Timestamp, Cause> {
    let (digits, zone) =
        text.strip_suffix(['Z', 'z']).map_or((text, TimeZone::system()), |digits| (digits, TimeZone::UTC));
    (DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).and_then(|time| zone.to_timestamp(time)))
        .ok()
        .filter(|_| matches!(digits.len(), 8 | 12 | 14))
        .ok_or_else(|| format!("{text} is not a time of the form YYYYMMDD[HHMM[SS]][Z]").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namespaces_are_patterns_of_any_size_with_only_two_wildcards() {
        for patterns in ["evlock-bundle", "git,ev*-b?nd*e*", "*,!git", &"*".repeat(1 << 20)] {
            assert!(allows_bundles(patterns));
        }
        let nested = "{".repeat(100_000) + "evlock-bundle" + &"}".repeat(100_000);
        for patterns in ["", "evlock", "evlock-bundle?", "*,!evlock-*", "[e]vlock-bundle", &nested] {
            assert!(!allows_bundles(patterns));
        }
    }
}
