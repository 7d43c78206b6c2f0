//! Dropping types from a schema message of the provider protocol, versions 5 and 6.

use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Schemas {
    Types,
    Identities,
}

pub struct Trimmed {
    pub message: Vec<u8>,
    /// The provider says that it works without having been asked for its schema.
    pub optional: bool,
    pub has_diagnostics: bool,
}

/// One protobuf field.
struct Field<'a> {
    number: u64,
    whole: &'a [u8],
    value: &'a [u8],
}

impl Schemas {
    pub fn asked_by(method: &str) -> Option<Self> {
        match method {
            "/tfplugin5.Provider/GetSchema" | "/tfplugin6.Provider/GetProviderSchema" => Some(Self::Types),
            "/tfplugin5.Provider/GetResourceIdentitySchemas" | "/tfplugin6.Provider/GetResourceIdentitySchemas" => {
                Some(Self::Identities)
            }
            _ => None,
        }
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::Types => "types.grpc",
            Self::Identities => "identities.grpc",
        }
    }

    /// `None` for a message that is compressed or not understood, which is then passed on whole.
    pub fn trim(self, message: &[u8], words: &BTreeSet<String>) -> Option<Trimmed> {
        let (by_type, diagnostics): (&[u64], _) = match self {
            // Resources, data sources, ephemeral resources, lists and actions.
            Self::Types => (&[2, 3, 8, 9, 11], 4),
            Self::Identities => (&[1], 2),
        };
        let (_, body) = message.split_first_chunk::<5>().filter(|(head, _)| head[0] == 0)?;
        let all = fields(body)?;
        let mut kept = Vec::new();
        for field in &all {
            let name = || std::str::from_utf8(find(field.value, 1)?).ok();
            if !by_type.contains(&field.number) || words.contains(name()?) {
                kept.extend_from_slice(field.whole);
            }
        }
        let capabilities = all.iter().find(|field| self == Self::Types && field.number == 6);
        Some(Trimmed {
            message: [&[0][..], &u32::try_from(kept.len()).ok()?.to_be_bytes(), &kept].concat(),
            optional: capabilities.and_then(|field| find(field.value, 2)) == Some(&[1]),
            has_diagnostics: all.iter().any(|field| field.number == diagnostics),
        })
    }
}

fn find(message: &[u8], number: u64) -> Option<&[u8]> {
    fields(message)?.into_iter().find(|field| field.number == number).map(|field| field.value)
}

fn fields(mut rest: &[u8]) -> Option<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let (tag, after_tag) = varint(rest)?;
        let (value, after) = match (tag & 7, varint(after_tag)?) {
            (0, (_, after)) => after_tag.split_at(after_tag.len() - after.len()),
            (2, (length, after)) => after.split_at_checked(usize::try_from(length).ok()?)?,
            _ => return None,
        };
        fields.push(Field { number: tag >> 3, whole: &rest[..rest.len() - after.len()], value });
        rest = after;
    }
    Some(fields)
}

fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (number, rest) = bytes.split_at(bytes.iter().take(9).position(|byte| *byte < 0x80)? + 1);
    Some((number.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)), rest))
}
