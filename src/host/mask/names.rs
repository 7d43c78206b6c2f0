//! Secrets that nothing marks, known by the name beside them.

use regex::regex;

const SECRET_WORDS: &str = "pass passphrase pwd secrets credential credentials apikey pat dsn sas authorization";

/// These also count at the end of a word, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 4] = ["password", "passwd", "secret", "token"];

/// What makes a `key` a secret one.
const KEY_KINDS: &str = "api access private account auth signing encryption master shared license client primary \
    secondary session app application routing integration service instrumentation storage admin hmac";

/// A name that ends in one of these says where a secret is or how it is handled, and does not hold it.
const REFERENCE_WORDS: &str = "id ids identifier arn arns name names file path dir url uri endpoint type types kind \
    length version versions stage stages enabled required policy ttl expiry expiration validity ref from source days \
    date time at mode method algorithm format prefix permissions status description region namespace units header \
    scope scopes audience issuer fingerprint provider helper usage through";

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

/// The words of a name in snake, kebab or camel case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_lowercase();
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// A quick test that nearly every name and text fails.
fn has_hint(text: &str) -> bool {
    regex!(
        r"(?i-u)pass|pwd|secret|token|credential|key|connection|webhook|authorization|dsn|sas|pat(\b|_)|sig=|bearer |@"
    )
    .is_match(text)
}

/// Whether a name such as `secret_arn` or `valueFrom` only points at a secret.
pub fn is_reference(name: &str) -> bool {
    words(name).last().is_some_and(|last| among(REFERENCE_WORDS, last))
}

pub fn is_secret_name(name: &str) -> bool {
    if name.len() > 100 || !has_hint(name) {
        return false;
    }
    let words = words(name);
    let pair =
        |first: &dyn Fn(&str) -> bool, second: &str| words.windows(2).any(|two| first(&two[0]) && two[1] == second);
    let ends_with = |last: &str| words.last().is_some_and(|own| own == last);
    if pair(&|word| word == "webhook", "url") || words.len() > 1 && ends_with("webhook") {
        return true;
    }
    let secret = |word: &String| among(SECRET_WORDS, word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    let variable =
        name.ends_with("_KEY") && !words.iter().any(|word| among("public partition sort hash cache state", word));
    !is_reference(name)
        && (variable
            || words.iter().any(secret)
            || pair(&|word| among(KEY_KINDS, word), "key")
            || pair(&|word| word == "connection", "string"))
}

/// Subscription, tenant and client IDs are left out: they are in every Azure resource ID and grant nothing.
pub fn is_credential_variable(name: &str) -> bool {
    let endings = ["ACCESS_KEY_ID", "CLIENT_CERTIFICATE", "KEYFILE_JSON", "_AUTH", "KUBE_CONFIG_DATA"];
    name != "PWD" && (is_secret_name(name) || endings.iter().any(|ending| name.ends_with(ending)))
}

/// The secrets that a configuration file, a script, a URL or a log names as such.
pub fn found_in(text: &str) -> Vec<&str> {
    if !text.contains([':', '=', '\n', ' ']) || !has_hint(text) {
        return Vec::new();
    }
    let patterns = [
        // A line of YAML, INI or a shell script.
        regex!(
            r#"(?m)^[ \t-]*(?:export )?(?<name>[A-Za-z][A-Za-z0-9_.-]*)[ \t]*[:=][ \t]*(?<value>[^ \t\r\n"']+)[ \t\r]*(?:$|[ \t]#)"#
        ),
        regex!(
            r#"name:[ \t]*["']?(?<name>[A-Za-z][A-Za-z0-9_.-]*)["']?[ \t\r]*\n[ \t]*value:[ \t]*["']?(?<value>[^\r\n]*[^ \r\n"'])"#
        ),
        regex!(r#"(?<name>[A-Za-z][A-Za-z0-9_.-]*)"?[ \t]*[:=][ \t]*"(?<value>(?:[^"\\\n]|\\.)+)""#),
        regex!(r"(?<name>[A-Za-z][A-Za-z0-9_.-]*)'?[ \t]*[:=][ \t]*'(?<value>[^'\n]+)'"),
        regex!(r#"(?<name>[A-Za-z][A-Za-z0-9_.-]*)=(?<value>[^ \t\r\n"';&,]+)"#),
        regex!(r"://[^/:@ \n]*:(?<value>[^/ \n]+)@"),
        regex!(r"(?:[?&]sig=|Bearer |Authorization: Basic )(?<value>[A-Za-z0-9%+/=._~-]{16,})"),
        regex!(r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?<value>[^-]+)-----END"),
    ];
    let matches = patterns.iter().flat_map(|pattern| pattern.captures_iter(text));
    matches
        .filter(|found| found.name("name").is_none_or(|name| is_secret_name(name.as_str())))
        .filter_map(|found| Some(found.name("value")?.as_str()))
        .filter(|value| value.len() >= 6 && !is_placeholder(value) && !is_progress(value))
        .collect()
}

/// As in the engine's `random_password.db: Creating...`.
fn is_progress(value: &str) -> bool {
    value.ends_with("ing...")
}

/// Whether a value stands for a secret that is kept elsewhere.
fn is_placeholder(value: &str) -> bool {
    ["${", "$(", "{{", "(sensitive", "(known", "***", "arn:", "var."].iter().any(|start| value.starts_with(start))
        || value
            .strip_prefix('$')
            .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_secret_when_it_holds_the_value_itself() {
        for name in
            "SERVICE_API_KEY STRIPE_KEY PGPASSWORD adminPassword secret_string private_key_pem INPUT_GITHUB-TOKEN \
            TEAMS_WEBHOOK_URL primary_connection_string DB_PASSWORD_2 AccountKey"
                .split(' ')
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in "key kms_key_id secret_arn http_tokens bypass public_key SSH_PUBLIC_KEY hash_key PATH \
            AWS_WEB_IDENTITY_TOKEN_FILE secret_permissions ARM_SUBSCRIPTION_ID"
            .split(' ')
        {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn text_gives_away_the_values_of_secret_names() {
        let cases = [
            ("db:\n  password: hunter-22 # old\n", Some("hunter-22")),
            ("- name: API_KEY\n  value: \"abc def 1\"", Some("abc def 1")),
            ("Server=db;Password=hunter-22;Port=1", Some("hunter-22")),
            (r#"{"user":"ann","client_secret":"hunter-22"}"#, Some("hunter-22")),
            ("postgres://ann:hunter-22@db/shop", Some("hunter-22")),
            ("could not get a token: AADSTS700016: no such application", None),
            ("password: ${secret.DB}", None),
            ("random_password.admin: Creating...", None),
        ];
        for (text, expected) in cases {
            assert_eq!(found_in(text).last().copied(), expected, "{text}");
        }
    }
}
