//! The known secrets, and finding them in text.
//!
//! Secrets arrive all through a run, between the lines that are masked. An automaton would have to be
//! built again each time, so they are kept sorted and looked up by prefix.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Bound;

use super::forms;

const MASK: &str = "***";

/// Anything shorter turns up in ordinary text by chance.
const SHORTEST: usize = 4;

/// Below this length a secret is only found as a whole word.
const WORD: usize = 8;

const FILTER_SIZE: usize = 1 << 16;

pub struct Secrets {
    values: BTreeSet<Box<str>>,
    patterns: BTreeSet<Box<[u8]>>,
    /// Which openings some pattern has, by hash. Most positions in a text end here.
    openings: Vec<bool>,
}

impl Secrets {
    pub const fn new() -> Self {
        Self { values: BTreeSet::new(), patterns: BTreeSet::new(), openings: Vec::new() }
    }

    pub fn has(&self, value: &str) -> bool {
        self.values.contains(value.trim())
    }

    pub fn add(&mut self, secret: &str) {
        if forms::is_common(secret.trim()) || !self.values.insert(secret.trim().into()) {
            return;
        }
        self.openings.resize(FILTER_SIZE, false);
        for form in forms::of(secret) {
            if let Some(opening) = opening(form.as_bytes()) {
                self.openings[opening] = true;
                self.patterns.insert(form.into_bytes().into());
            }
        }
    }

    /// Secrets that overlap are masked as one, so that no part of either is left.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.patterns.is_empty() {
            return Cow::Borrowed(text);
        }
        let (mut masked, mut done) = (String::new(), 0);
        for start in 0..text.len() {
            let Some(end) = self.end_of_secret(text.as_bytes(), start) else { continue };
            if start >= done {
                masked.push_str(text.get(done..start).unwrap_or_default());
                masked.push_str(MASK);
            }
            done = done.max(end);
        }
        if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + text.get(done..).unwrap_or_default()) }
    }

    fn end_of_secret(&self, text: &[u8], start: usize) -> Option<usize> {
        let mut rest = &text[start..];
        if !self.openings[opening(rest)?] {
            return None;
        }
        let in_word = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        while rest.len() >= SHORTEST {
            let nearest = self.patterns.range::<[u8], _>((Bound::Unbounded, Bound::Included(rest))).next_back()?;
            let shared = nearest.iter().zip(rest).take_while(|(left, right)| left == right).count();
            if shared < nearest.len() {
                rest = &rest[..shared];
            } else if shared >= WORD || !(in_word(start.checked_sub(1)) || in_word(Some(start + shared))) {
                return Some(start + shared);
            } else {
                rest = &rest[..shared - 1];
            }
        }
        None
    }
}

fn opening(text: &[u8]) -> Option<usize> {
    let bytes = text.first_chunk::<SHORTEST>()?;
    Some((u32::from_le_bytes(*bytes).wrapping_mul(0x9E37_79B1) >> 16) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_in_every_form_and_ordinary_text_is_left() {
        let cases: [(&[&str], &str, &str); 13] = [
            (&["true", "1", "us-east-1", ""], "true 1 us-east-1", "true 1 us-east-1"),
            (&["cat9"], "cat9 concat9 cat99", "*** concat9 cat99"),
            (&["abcdefgh12", "gh12345678"], "<abcdefgh12345678>", "<***>"),
            (&["abcdefgh", "abcdefgh-long", "abcdefgh-m"], "abcdefgh-lon abcdefgh-long", "***-lon ***"),
            (&["p@ss w/rd+1"], "p%40ss%20w%2Frd%2B1 p%40ss+w%2Frd%2B1", "*** ***"),
            (&["a\"b<c>\\d1"], r#"a\"b<c>\\d1 a\"b\u003cc\u003e\\d1"#, "*** ***"),
            (&["hunter2hunter2"], "aHVudGVyMmh1bnRlcjI=", "***"),
            (&["hunter2hunter2"], "dXNlcjpodW50ZXIyaHVudGVyMg==", "dXNlcjp***g=="),
            (&["aHVudGVyMmh1bnRlcjI="], "hunter2hunter2", "***"),
            (&["{\r\n  first-line-1\r\n  second-line-2\r\n}"], "{ second-line-2 }", "{ *** }"),
            (&["correct horse battery staple"], "correct horse\n│ battery staple", "***\n│ ***"),
            (&["pässwörd-é"], "é pässwörd-é é", "é *** é"),
            (&["https://chat.test/services/T0/B0/abcdefgh"], "POST /services/T0/B0/abcdefgh", "POST ***"),
        ];
        for (known, text, expected) in cases {
            let mut secrets = Secrets::new();
            known.iter().for_each(|secret| secrets.add(secret));
            assert_eq!(secrets.mask(text), expected);
        }
    }
}
