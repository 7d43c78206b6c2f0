//! Addresses that stand without `${…}`: in `depends_on`, `_moved_from` and `forget`.

use hcl_edit::expr::{Expression, TraversalOperator};

use super::scope::{Scope, Target};
use super::template;
use super::yaml::Node;
use crate::model::address::instance_key;
use crate::model::diagnostic::Diagnostic;

/// The names in a fixed path, each with the index that follows it.
pub fn segments(text: &str) -> Option<Vec<(String, String)>> {
    let expression = template::bare(text)?.expression;
    let (root, operators) = match &expression {
        Expression::Traversal(path) => (&path.expr, path.operators.as_slice()),
        other => (other, [].as_slice()),
    };
    let mut segments = vec![(root.as_variable()?.as_str().to_owned(), String::new())];
    for operator in operators {
        match operator.value() {
            TraversalOperator::GetAttr(name) => segments.push((name.as_str().to_owned(), String::new())),
            TraversalOperator::Index(Expression::String(key)) => {
                segments.last_mut()?.1 += &instance_key(&key.value().as_str().into())
            }
            TraversalOperator::Index(Expression::Number(at)) => segments.last_mut()?.1 += &format!("[{}]", at.value()),
            TraversalOperator::LegacyIndex(at) => segments.last_mut()?.1 += &format!("[{}]", at.value()),
            _ => return None,
        }
    }
    Some(segments)
}

pub fn joined(segments: &[(String, String)]) -> String {
    segments.iter().map(|(name, key)| format!("{name}{key}")).collect::<Vec<_>>().join(".")
}

/// The engine's address of a resource or module, from the engine's own form or the YAML's.
fn engine_address(text: &str) -> Option<String> {
    let mut segments = segments(text)?;
    // The engine's names come in pairs, so an odd one out is a module entry's label.
    if segments.len() % 2 == 1 && segments.len() > 2 && segments[0].0 == "module" {
        let (label, key) = segments.remove(2);
        segments[1] = (format!("{}__{label}", segments[1].0), key);
    }
    let (pairs, []) = segments.as_chunks::<2>() else { return None };
    let (last, outer) = pairs.split_last()?;
    let sound = outer.iter().all(|[kind, _]| kind.0 == "module")
        && last[0].0 != "data"
        && pairs.iter().all(|[kind, _]| kind.1.is_empty());
    sound.then(|| joined(&segments))
}

impl Scope<'_> {
    /// Does some work on each item of a list, which may be a variable or a single item.
    pub fn each<T>(&mut self, node: &Node, mut work: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        let mut all = |scope: &mut Self, node: &Node| {
            Some(node.items().iter().filter_map(|item| scope.through(item, &mut work)).collect())
        };
        self.through(node, &mut all).unwrap_or_default()
    }

    /// The address of something that need not be declared any more.
    pub fn former_address(&mut self, name: &str, node: &Node) -> Option<String> {
        let text = self.fixed_text(name, node)?;
        engine_address(&text).or_else(|| {
            let mistake = Diagnostic::error(format!("`{text}` is not the address of a resource or module"));
            self.fail(mistake.at(&node.span, "expected one like `aws_vpc.main` or `module.storage.traces`"))
        })
    }

    /// The entry that an address names.
    pub fn declared_address(&mut self, name: &str, node: &Node) -> Option<Target> {
        let parsed = node.text().and_then(template::bare);
        let path = parsed.as_ref().and_then(|parsed| parsed.expression.as_traversal());
        match path.and_then(|path| Some((path.expr.as_variable()?, &path.operators))) {
            Some((root, operators)) => Some(self.target(&node.span, root.as_str(), operators)?.0),
            None => self.fail(node.is_not(&format!("an item of `{name}`"), "an address such as `aws_vpc.main`")),
        }
    }
}
