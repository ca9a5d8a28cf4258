use proptest::prelude::*;

use super::*;

/// `§` stands for the secret.
const PLACES: &str = r#"Authorization: Bearer §
Authorization: §
> Proxy-Authorization: Basic §
curl -H 'Authorization: token §' http://app.example/
X-Api-Key: §
{"name": "X-Auth-Token", "value": "§"}
{"name": "Authorization", "value": "Bearer §"}
user=admin&password=§&go=1
user%5Bpassword%5D=§&go=1
pwd=§
GET /a;jsessionid=§ HTTP/1.1
GET /a?key=§&page=2
https://blob.example/a?sv=2024&sig=§
postgres://app:§@db/x
redis://:§@cache:6379
Server=db;User Id=sa;Password=§;
{"password": "§"}
{\"client_secret\":\"§\"}
<password>§</password>
<wsse:Password Type="text">§</wsse:Password>
<add key="ApiKey" value="§"/>
<input type="password" name="p" value="§">
  db_password: §
spring.datasource.password=§
aws_secret_access_key = §
export PGPASSWORD=§
DB_PASSWORD = "§"
password: str = '§'
Possible hardcoded password: '§'
The admin's password: § was accepted
tool --password § --verbose
tool --api-key=§
["tool", "--token", "§"]
curl -s -u admin:§ http://app.example/
curl --cookie '§' http://app.example/
mysql -u root -p§ shop
sshpass -p § ssh host
docker login -u ann -p § registry.example
redis-cli -h cache -a § ping
ldapsearch -x -D cn=admin -w §
smbclient //host/c$ -U ann%§
net user helper § /add
net use \\host\c$ /user:ann §
PsExec.exe \\host -u ann -p § cmd
ConvertTo-SecureString "§" -AsPlainText
secretsdump.py corp/ann:§@dc01
openssl rsa -passin pass:§
echo 'ann:§' | chpasswd
CREATE USER ann IDENTIFIED BY '§';
PASS §
a1 LOGIN ann §
Cookie: §
document.cookie = "sid=§"
GET /login?next=%2Fa%3Fpassword%3D§%26x%3D1
{"password":["§"]}
{"Authorization": ["Basic §"]}
<property name="password">§</property>
<key>password</key><string>§</string>
<input value="§" type="password">
define('DB_PASSWORD', '§');
DriverManager.getConnection(url, "root", "§");
requests.get(u, auth=("admin", "§"))
ENV DB_PASSWORD §
aws configure set aws_secret_access_key §
requirepass §
snmpwalk -v2c -c § 192.0.2.1
sqlplus scott/§@orcl
root:§@tcp(db:3306)/shop
keytool -list -storepass § -keystore a
openssl enc -aes-256-cbc -k § -in a
lftp -u ann,§ ftp.example
[+] CORP\ann:§ (Pwn3d!)
ALTER USER a PASSWORD '§';
machine host login ann password §"#;

#[test]
fn a_secret_is_masked_by_where_it_stands() {
    for secret in ["SummerRain", "hunter22", "a1b2.C3d4-x9"] {
        for place in PLACES.lines() {
            let shown = masked(&place.replace('§', secret)).into_owned();
            assert_eq!(shown, place.replace('§', MASK), "{secret}");
            assert_eq!(masked(&shown), shown);
        }
    }
}

#[test]
fn where_a_word_could_stand_too_what_looks_like_a_password_is_masked() {
    for place in [
        "X-Functions-Key: §",
        "X-Session-Id: §",
        "STRIPE_KEY=§",
        "git clone https://§@forge.example/a",
        "Logged in with password § as admin",
        "The password is §.",
        "Default credentials admin:§ are accepted",
        "| password | § |",
        "**Password:** §",
    ] {
        assert_eq!(masked(&place.replace('§', "Wint3r2026")), place.replace('§', MASK));
        assert_eq!(masked(&place.replace('§', "unchanged")), place.replace('§', "unchanged"));
    }
}

#[test]
fn a_long_value_is_masked_whole() {
    for name in ["password=", "token: ", "session="] {
        assert_eq!(masked(&format!("{name}{} next", "a1é".repeat(999))), format!("{name}{MASK} next"));
    }
}

#[test]
fn only_the_secret_is_masked() {
    for (text, shown) in [
        ("Set-Cookie: sid=0123456789; HttpOnly", "Set-Cookie: [masked]; HttpOnly"),
        ("Cookie: a=1; sid=abc\r\nHost: x", "Cookie: [masked]\r\nHost: x"),
        (r#"{"password": "a horse battery", "n": 1}"#, r#"{"password": "[masked]", "n": 1}"#),
        ("postgres://app:p@ss@db/x", "postgres://app:[masked]@db/x"),
        (
            "form-data; name=\"pass\"\r\n\r\nsun shine\r\n--x",
            "form-data; name=\"pass\"\r\n\r\n[masked]\r\n--x",
        ),
        ("- name: DB_PASSWORD\n  value: sunshine\n", "- name: DB_PASSWORD\n  value: [masked]\n"),
        ("password: |\n  sunshine\nuser: ann", "password: |\n  [masked]\nuser: ann"),
        ("id AKIAIOSFODNN7EXAMPLE.", "id [masked]."),
    ] {
        assert_eq!(masked(text), shown);
    }
}

#[test]
fn what_only_names_a_credential_is_left() {
    for text in [
        "password = request.form['password']",
        "token = md5(name)",
        "connect(user=user, password=given)",
        "\"password='\" + password + \"'\"",
        "\"?token=\" + token",
        "password=${DB_PASSWORD}",
        "Weak password: the policy allows short ones",
        "Missing authorization: anyone can export",
        "PWD=/srv/app SID=S-1-5-21-1004336348-1177238915-682003330-512 bypass=always",
        "signature: heap-buffer-overflow",
        "token_type=bearer&password_length=12&code=200",
        "mysql -u root -p shop",
        "/etc/passwd:root:x:0:0:root:/root:/bin/bash",
        "passwd[812]: pam_unix(passwd:chauthtok): password changed for user01",
        "CToken::GetSystemToken(0)",
        "The token base64-decodes, as CVE-2020-1234 says",
        "mkdir -p build && ssh -p 2222 host",
    ] {
        assert_eq!(masked(text), text);
    }
    for code in [
        "password = given",
        "    token=self.token",
        "secret: Vault,",
        "{\"token\": self.token}",
        "let pass = count + 1;",
    ] {
        assert!(find(code, Syntax::Code).is_empty(), "{code}");
    }
    assert_eq!(find("get('/login?password=hunter22')", Syntax::Code).len(), 1);
}

#[test]
fn a_reported_span_gives_its_values() {
    for span in ["k7Qz", "MAILER = \"k7Qz\"", "\"mailer\": 'k7Qz',", "MAILER=k7Qz", "env[\"M\"] = \"k7Qz\";"]
    {
        assert_eq!(reported_in(&span.replace("k7Qz", "k7Qz9x"), Syntax::Data), ["k7Qz9x"], "{span}");
    }
}

#[test]
fn a_known_value_is_masked_wherever_it_stands_whole() {
    let redactor = Redactor::new(["hunter22".into()].into(), ["/home/ann/shop".into()].into());
    assert_eq!(
        redactor.text("hunter22, x%3Dhunter22, hunter223 in /home/ann/shop/a.py"),
        "[masked], x%3D[masked], hunter223 in …/a.py"
    );
}

proptest! {
    #![proptest_config(crate::text::seeded(512))]
    #[test]
    fn any_text_can_be_masked(parts in prop::collection::vec(
        "password|token|key|curl -u |mysql -p|Cookie: |Authorization: |[=:\"'`\\\\<>/@&é\n ]|[a-z0-9]{1,9}", 0..14)
    ) {
        let text = parts.concat();
        let ends = Vec::from_iter(find(&text, Syntax::Data).into_iter().flat_map(|range| [range.start, range.end]));
        prop_assert!(ends.is_sorted() && ends.iter().all(|&end| text.is_char_boundary(end)));
        prop_assert!(reported_in(&text, Syntax::Data).iter().all(|value| !value.is_empty()));
    }
}
