//! Terraform's version constraints, which differ from Cargo's.

use semver::Version;

/// The one version that a constraint allows, if it is written as such.
pub fn exact(constraint: &str) -> Option<&str> {
    let version = constraint.trim().trim_start_matches(['=', ' ', 'v']);
    Version::parse(version).is_ok().then_some(version)
}

/// Whether `version` meets `constraint`; `None` when either is malformed.
pub fn allows(constraint: &str, version: &str) -> Option<bool> {
    let (version, _) = parse(version)?;
    constraint.split(',').try_fold(true, |so_far, term| {
        let term = term.trim();
        let (operator, bound) = term.split_at(term.find(|letter: char| letter.is_ascii_alphanumeric())?);
        let (bound, given) = parse(bound)?;
        let met = match operator.trim() {
            "" | "=" => version == bound,
            "!=" => version != bound,
            ">" => version > bound,
            ">=" => version >= bound,
            "<" => version < bound,
            "<=" => version <= bound,
            "~>" => version >= bound && version.major == bound.major && (given < 3 || version.minor == bound.minor),
            _ => return None,
        };
        Some(so_far && met)
    })
}

/// The version, and how many of its three numbers were written.
fn parse(text: &str) -> Option<(Version, usize)> {
    let text = text.trim_start_matches('v');
    let given = text.split('.').count().min(3);
    Some((Version::parse(&format!("{text}{}", ".0".repeat(3 - given))).ok()?, given))
}

#[cfg(test)]
mod tests {
    use super::allows;

    #[test]
    fn constraints_mean_what_they_mean_in_terraform() {
        for (constraint, expected) in [
            ("6.46.0", Some(true)),
            ("6.46", Some(true)),
            ("6", Some(false)),
            ("~> 6.0", Some(true)),
            ("~> 6.0.0", Some(false)),
            ("~> 5.9", Some(false)),
            (">= 5, < 7, != 6.1.0", Some(true)),
            (">= 5, != 6.46.0", Some(false)),
            ("latest", None),
            ("^6.0", None),
            ("", None),
        ] {
            assert_eq!(allows(constraint, "6.46.0"), expected, "{constraint}");
        }
    }
}
