use std::fs;

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{RngSeed, TestRunner},
};

use crate::workspace::{Workspace, project_file};

const TRUSTING: &str = "bundle verify b --allowed-signers allowed_signers";

/// The sealed sample, with the key `key` that `allowed_signers` lists and the key `other`.
pub fn with_keys() -> Workspace {
    let workspace = Workspace::sealed();
    let script = "for name in key other; do ssh-keygen -q -t ed25519 -N '' -f $name; done
                  echo \"signer@example.com $(cat key.pub)\" >allowed_signers";
    workspace.shell(script).exits(0);
    workspace
}

#[test]
fn only_a_listed_key_is_trusted() {
    let workspace = with_keys();
    workspace.run(TRUSTING).exits(1).says("no signature");
    workspace.run("bundle sign b --key other").exits(0);
    workspace.run("bundle verify b").exits(0).says("untrusted signature");
    workspace.run(TRUSTING).exits(1).says("not an allowed signer");
    workspace.run("bundle sign b --key key").exits(2).says("never overwritten");
    workspace.shell("rm -f b/*.sig; ssh-keygen -q -Y sign -n evlock-bundle -f key b/manifest.json").exits(0);
    workspace.run(TRUSTING).exits(0).says("trusted signature by signer@example.com");
    for (options, code) in [
        ("namespaces=\"git,evlock-*\"", 0),
        ("namespaces=\"git\"", 1),
        ("valid-before=\"20010101Z\"", 1),
        ("namespaces=\"[a-z]*\"", 1),
        ("namespaces=\"*,!evlock-?undle\"", 1),
        ("valid-before=\"299901021Z\"", 2),
        ("valid-before=\"299901021200Z\"", 0),
        ("cert-authority", 1),
        ("odd", 2),
    ] {
        workspace.write(
            "allowed_signers",
            format!("# a comment\r\nsigner@example.com {options} {}", workspace.read("key.pub")),
        );
        workspace.run(TRUSTING).exits(code);
    }
    workspace.write("allowed_signers", format!("!signer@example.com {}", workspace.read("key.pub")));
    workspace.run(TRUSTING).exits(1).says("not an allowed signer");
    workspace.run("bundle verify b --allowed-signers b/verdict.md").exits(2);
    workspace.shell("rm -f b/*.sig; ssh-keygen -q -Y sign -n git -f key b/manifest.json").exits(0);
    assert_eq!(workspace.run("bundle verify b --format json").exits(1).json()["signature"], "bad");
}

#[test]
fn a_broken_bundle_or_an_unusable_key_signs_nothing() {
    let workspace = with_keys();
    workspace.shell("ssh-keygen -q -t ed25519 -N passphrase -a 1 -f locked").exits(0);
    workspace.run("bundle sign b --key locked").exits(2).says("ssh-keygen -Y sign");
    workspace.run("bundle sign b --key key.pub").exits(2).says("it is the public key");
    workspace.write("b/added", "");
    workspace.run("bundle sign b --key key").exits(1).says("is broken");
    assert!(!workspace.path("b/manifest.json.sig").exists());
}

#[test]
fn the_documented_steps_verify_a_bundle_without_evlock() {
    let manual = fs::read_to_string(project_file("docs/reference/bundles.md")).unwrap();
    let section = manual.split("## Verifying without evlock").nth(1).unwrap();
    let steps = section.split("```sh\n").nth(1).unwrap().split("```").next().unwrap().replace("BUNDLE", "b");
    let changes: [fn(&Workspace); 5] = [
        |_| {},
        |workspace| workspace.replace(&workspace.stored("export.http"), "200", "201"),
        |workspace| workspace.write("b/evidence/added", ""),
        |workspace| workspace.remove("b/plan.json"),
        |workspace| workspace.rehash(),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let workspace = with_keys();
        workspace.run("bundle sign b --key key").exits(0);
        change(&workspace);
        let ran = workspace.shell(&steps);
        assert_eq!(ran.code == 0, index == 0, "{ran:?}");
    }
}

#[test]
fn any_change_of_one_byte_or_one_file_fails_a_signed_bundle() {
    let workspace = with_keys();
    workspace.run("bundle sign b --key key").exits(0);
    let files = workspace.bundle_files();
    let config = ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let damage = (any::<Index>(), any::<Index>(), 0..3, 1..=255u8);
    let outcome = TestRunner::new(config).run(&damage, |(file, place, kind, byte)| {
        let path = file.get(&files);
        let sound = fs::read(workspace.path(path)).unwrap();
        let mut bytes = sound.clone();
        match kind {
            0 => bytes[place.index(sound.len())] ^= byte,
            1 => drop(bytes.remove(place.index(sound.len()))),
            _ => bytes.insert(place.index(sound.len() + 1), byte),
        }
        workspace.write(path, bytes);
        let code = workspace.run("bundle verify b").code;
        workspace.write(path, sound);
        prop_assert_eq!(code, 1);
        Ok(())
    });
    outcome.unwrap();
    for path in &files {
        workspace
            .shell(&format!("mv {path} aside; $EVLOCK {TRUSTING} || code=$?; mv aside {path}; exit $code"))
            .exits(1);
        workspace
            .shell(&format!("touch {path}x; $EVLOCK {TRUSTING} || code=$?; rm {path}x; exit $code"))
            .exits(1);
    }
    workspace.run(TRUSTING).exits(0);
}

/// The signature is the one file that no digest covers, so each of its bytes is tried.
#[test]
fn no_byte_of_the_signature_can_change() {
    use evlock_store::bundle::signature::verify;
    let workspace = with_keys();
    workspace.run("bundle sign b --key key").exits(0);
    let (manifest, sound) =
        (workspace.read("b/manifest.json"), workspace.read("b/manifest.json.sig").into_bytes());
    assert!(verify(manifest.as_bytes(), &sound).is_ok());
    for at in 0..sound.len() {
        for replacement in [&[][..], &[sound[at] ^ 1], b"A", b" ", b"\r", &[sound[at], b'\n']] {
            let changed = [&sound[..at], replacement, &sound[at + 1..]].concat();
            assert!(changed == sound || verify(manifest.as_bytes(), &changed).is_err(), "byte {at}");
        }
    }
}

#[test]
fn other_lines_of_the_list_count_as_they_do_for_ssh_keygen() {
    let workspace = with_keys();
    workspace.run("bundle sign b --key key").exits(0);
    let script = "for type in ecdsa rsa; do ssh-keygen -q -t $type -N '' -f $type; done
                  ssh-keygen -q -s other -I id -n signer@example.com key.pub ecdsa.pub";
    workspace.shell(script).exits(0);
    let keys = ["ecdsa.pub", "rsa.pub", "key-cert.pub", "ecdsa-cert.pub"].map(|file| workspace.read(file));
    let hardware = [
        "sk-ssh-ed25519@openssh.com AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABHNzaDo=\n",
        "sk-ecdsa-sha2-nistp256@openssh.com AAAA\n",
    ];
    let authority = format!("cert-authority {}", keys[0]);
    let well_formed = keys.iter().chain([&authority]).map(String::as_str).chain(hardware).map(|key| (key, 1));
    let own = workspace.read("allowed_signers");
    for (key, alone) in well_formed.chain([("ssh-future AAAA\n", 2), ("ssh-ed25519 AAAA\n", 2)]) {
        for (rest, code) in [(own.as_str(), 0), ("", alone)] {
            workspace.write("allowed_signers", format!("signer@example.com {key}{rest}"));
            workspace.run(TRUSTING).exits(code);
            let theirs = "ssh-keygen -Y verify -n evlock-bundle -f allowed_signers -I signer@example.com -s b/*.sig <b/manifest.json";
            assert_eq!(workspace.shell(theirs).code == 0, code == 0, "{key}");
        }
    }
}
