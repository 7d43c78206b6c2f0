//! Bounds on input, well above real use. `docs/yaml.md` lists them.

pub const FILE_BYTES: usize = 8 << 20;
/// Lists and maps inside one another, in one file.
pub const NESTING: usize = 64;
/// Values in a file once its aliases are expanded, and in a stack once its variables are.
pub const VALUES: usize = 1_000_000;
pub const VARIABLE_USES: usize = 100_000;
/// A text counts as one more value for each this many bytes.
const BYTES_PER_VALUE: usize = 64;
/// Brackets and strings inside one another, in one expression.
pub const EXPRESSION_NESTING: usize = 24;
pub const EXPRESSION_BYTES: usize = 64 << 10;
/// Values, variables and expressions inside one another, all told.
pub const DEPTH: usize = 150;
pub const ENTRIES: usize = 20_000;
/// The arguments that an expression given for a block is spread over.
pub const SPREAD_ARGUMENTS: usize = 2_000;
pub const MODULE_BYTES: usize = 128 << 20;
/// Mistakes reported for one stack or file.
pub const MISTAKES: usize = 200;

pub fn weight(text: &str) -> usize {
    1 + text.len() / BYTES_PER_VALUE
}
