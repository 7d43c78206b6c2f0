//! Keeping other programs' text from steering the terminal or the Actions runner.

use std::borrow::Cow;

/// The text without escape sequences and control characters.
pub fn plain(text: &str) -> Cow<'_, str> {
    strip(text, false)
}

/// Like `plain`, but colours stay.
pub fn colored(text: &str) -> Cow<'_, str> {
    strip(text, true)
}

fn strip(text: &str, keep_colors: bool) -> Cow<'_, str> {
    let unwanted = |letter: char| letter.is_control() && letter != '\n' && letter != '\t';
    if !text.contains(unwanted) {
        return Cow::Borrowed(text);
    }
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((at, control)) = rest.char_indices().find(|(_, letter)| unwanted(*letter)) {
        kept.push_str(&rest[..at]);
        rest = &rest[at + control.len_utf8()..];
        if control == '\r' && !rest.starts_with('\n') {
            kept.push('\n');
        } else if control == '\x1b' && rest.starts_with('[') {
            let arguments = rest.bytes().skip(1).take_while(|byte| (0x20..0x40).contains(byte)).count();
            let ended = rest.as_bytes().get(arguments + 1).is_some_and(u8::is_ascii_graphic);
            let (sequence, after) = rest.split_at(arguments + 1 + usize::from(ended));
            if keep_colors && sequence.ends_with('m') {
                kept.push(control);
                kept.push_str(sequence);
            }
            rest = after;
        }
    }
    Cow::Owned(kept + rest)
}

/// The runner obeys `::name::` at the start of a line, and `##[name]` anywhere in one.
pub fn without_commands(text: &str) -> String {
    let line =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "## [")
}

/// The same JSON value. No line of JSON starts with `::`.
pub fn json_without_commands(json: &str) -> String {
    json.replace("##[", "##\\u005b")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relayed_text_steers_nothing() {
        assert_eq!(plain("\x1b[31ma\x1b[0m\x1b[2K\x07b\r\nc\rd\x1b[é"), "ab\nc\ndé");
        assert_eq!(colored("\x1b[31ma\x1b[2J"), "\x1b[31ma");
        assert_eq!(without_commands(" ::error::x\na ##[group]b::c"), " : :error::x\na ## [group]b::c");
    }
}
