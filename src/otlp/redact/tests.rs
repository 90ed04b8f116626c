//! What the credential rules take, and what they leave.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::seeded;

fn redact(json: &str) -> String {
    let mut json = json.to_owned();
    credentials::redact(&mut json).unwrap();
    json
}

/// `§` marks where the secret goes, and where `[REDACTED]` should then be.
#[track_caller]
fn assert_hides(template: &Value, secret: &str) {
    let with =
        |text: &str| template.to_string().replace('§', json!(text).to_string().trim_matches('"'));
    assert_eq!(redact(&with(secret)), with(REDACTED));
}

#[test]
fn values_of_secret_names_go_at_any_depth() {
    for name in [
        "password",
        "PASSWORD",
        "api_key",
        "apiKey",
        "x-api-key",
        "OPENAI_API_KEY_2",
        "Authorization",
        "client_secret",
        "refreshToken",
        "token",
        "Set-Cookie",
        "STRIPE_KEY",
        "DB_PASS",
        "developer_token",
        "FB_PAGE_TOKEN",
        "auth",
    ] {
        assert_hides(&json!({"a": [{"b": {name: "§", "kept": 1}}]}), "hunter");
    }
    let containers = r#"{"credentials":{"token":"a"},"pass\u0077ord": 1234 ,"secret":null}"#;
    let expected = r#"{"credentials":"[REDACTED]","pass\u0077ord": "[REDACTED]" ,"secret":null}"#;
    assert_eq!(redact(containers), expected);
}

#[test]
fn a_secret_that_looks_like_a_schema_goes() {
    for key in ["value", "default", "data"] {
        let json = json!({"password": {"type": "string", key: "hunter"}}).to_string();
        assert_eq!(redact(&json), r#"{"password":"[REDACTED]"}"#);
    }
}

#[test]
fn pairs_and_arguments_go_in_either_order() {
    let server = json!({
        "env": [{"name": "GITHUB_TOKEN", "value": "§"}, {"name": "PATH", "value": "/bin"}],
        "headers": [{"value": "§", "name": "Authorization"}, ["X-Api-Key", "§"], ["Accept", "a"]],
        "args": ["--api-key", "§", "--token=§", "--no-auth", "--port", "80"],
    });
    assert_hides(&server, "hunter");
    assert_hides(&json!({"value": "§", "name": "TOKEN"}), "a=b Bearer abc123def");
    assert_hides(&json!({"text": server["env"].to_string()}), "hunter");
}

#[test]
fn named_secrets_in_text_go() {
    for text in [
        "export MY_API_KEY=§\nrun",
        "A=1 DB_PASSWORD=\"§\" run",
        "token = '§'",
        "password: §\r\nuser: a",
        "curl -H 'Authorization: §' url",
        "Cookie: §\nHost: a",
        "https://a.test/?access_token=§&page=2",
        "{\"api_key\": \"§\", \"a\": 1}",
        r#"{"a":"{\"secret\":\"§\"}"}"#,
        "login --password § now",
        "api_key: str = \"§\"",
        "env[\"API_KEY\"] = \"§\"",
        "postgres://me:§@db/app",
        "redis://:§@db",
    ] {
        for secret in ["hunter", "p@ss;w0rd!", "пароль"] {
            assert_hides(&json!([text]), secret);
        }
    }
    assert_hides(&json!("Authorization: §\n"), "Basic dXNlcjpwYXNz");
    assert_hides(&json!("SECRET=\"§\" a"), r#"two \" words"#);
}

#[test]
fn well_known_shapes_in_text_and_keys_go() {
    let tail = "a1B2c3D4".repeat(5);
    let prefixed =
        ["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "xoxb-", "AIza", "hf_"];
    assert_hides(&json!("§"), "sk-0123456789abcdef");
    let others = [
        format!("AKIA{}", "A1".repeat(8)),
        format!("eyJ{tail}.eyJ{tail}.{tail}"),
        format!("-----BEGIN RSA {k}-----\n{tail}\n-----END RSA {k}-----", k = "PRIVATE KEY"),
    ];
    for secret in prefixed.map(|prefix| format!("{prefix}{tail}")).iter().chain(&others) {
        assert_hides(&json!({"§ a": "use\n§ here", "nested": r"a\n§"}), secret);
    }
    assert_hides(&json!("with Bearer § it works"), "abc.DEF-123=");
    assert_hides(&json!("cut: §"), &format!("-----BEGIN {}-----\n{tail}", "PRIVATE KEY"));
}

#[test]
fn counts_ids_prose_and_code_stay_exactly_as_written() {
    let kept = json!({
        "sessionId": "s", "max_tokens": 1, "input_tokens": 2, "maxTokens": 3, "progressToken": "p",
        "key": "k", "cache_key": "c", "author": "a", "auth": {"terminal": true}, "PWD": "/home",
        "required": ["password", "email"], "hasPassword": true,
        "prose": "Bearer tokens expire. See task-0123456789abcdefghij at https://a.test:8080/a@b",
        "code": "let token = lexer.next();\nfn f(password: &str, secret: Vec<u8>)\nif token == x {}\nToken::Eof",
        "image": format!("{}/AIza{}", "iVBO".repeat(16), "x".repeat(40)),
        "properties": {"password": {"type": "string", "description": "Yours"}}, "sort_key": "name", "max_token": 5,
        "python": "input(\"Enter token: \") + f(\"a\")\nif s.startswith(\"-----BEGIN PRIVATE KEY-----\"): g(password=None)",
        "usage": "max_tokens=100 input_tokens: 5",
    });
    let json = format!("[{kept:#}, 123456789012345678901234567890, 1.50, \"\\u00e9\"]");
    assert_eq!(redact(&json), json);
}

#[test]
fn colour_codes_and_escaped_line_breaks_hide_nothing() {
    assert_hides(&json!("\u{1b}[01;31m\u{1b}[K§\u{1b}[m"), "sk-0123456789abcdef");
    for text in [
        "\u{1b}[32mAPI_\u{1b}[1mKEY\u{1b}[0m=§",
        "\u{1b}[34m\"password\"\u{1b}[0m: \u{1b}[32m\"§\"\u{1b}[0m",
        "DB_PASSWORD=§\nrun()\nB=2",
        "Host: a\r\nAuthorization: §\r\n",
    ] {
        assert_hides(&json!(text), "swordfish");
        assert_hides(&json!(json!(text).to_string()), "swordfish");
    }
}

#[test]
fn it_is_the_secret_that_goes_and_not_the_word_before_it() {
    for text in [
        r#"connect(token=t,password="§")"#,
        r#"config/secrets:4:API_KEY="§""#,
        r#"SECRET_KEY = b"§""#,
        r#"api_key: str | None = "§""#,
        r#""Authorization": ["x", "Basic §"]"#,
        "X-Api-Key: Token §",
        "password: |\n  a\n  §\nuser: me",
        "SECRET = \"\"\"\n§\"\"\"",
        "HTTP_AUTHORIZATION: Basic §",
        "--token  §",
        "postgres://me:ab/§@db",
        "https://§@host",
        "curl -u me:§",
        "DB_PASSWORD=kX(m!§",
        "password: kX&§",
        "SECRET_KEY_PROD=§",
        "**Password**: §",
        "API key: §",
        "/a?key=§&sig=§",
        r#"{"pass":"§","openai_key":"§","SecretString":"§"}"#,
    ] {
        let json = json!(text.replace('§', "CANARY0123456789abcdef")).to_string();
        assert!(!redact(&json).contains("CANARY"), "{text}");
    }
    assert_hides(&json!("a:\n  password: |\n    §\n  user: me"), "x\n    y");
}

#[test]
fn nesting_past_the_limit_is_withheld() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(credentials::redact(&mut nested(credentials::MAX_DEPTH)), Some(false));
    assert_eq!(credentials::redact(&mut nested(credentials::MAX_DEPTH + 1)), None);
}

#[test]
fn a_rule_sees_plain_numbers_and_cannot_round_the_others() {
    let json = r#"[7,0.5,18446744073709551617,-0,1e999,0.10000000000000000001,1.50]"#;
    let edited = exact::edit_as_value(json, |value| {
        value[0] = json!(value[0].as_f64()? + value[1].as_f64()?);
        Some(())
    });
    assert_eq!(edited.unwrap(), json.replacen('7', "7.5", 1));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_comes_out_as_valid_json(
        pieces in prop::collection::vec(prop::sample::select(&[
            "token", "name", "value", "Cookie", "=", ":", " ", "\"", "'", "\\", "\n", " --", "é", "1",
            "://", "@", "\u{1b}[m", "n", "[", "|", "key", "\"\"\"", "-----BEGIN PRIVATE KEY-----", "Bearer ", "abcdef", "&", " = ",
        ][..]), 0..24),
    ) {
        let text = pieces.concat();
        let redacted = redact(&json!({&text: [&text, [&text, &text]]}).to_string());
        prop_assert!(redacted.parse::<Value>().is_ok());
    }
}
