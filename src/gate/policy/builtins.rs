//! Built-in functions of OPA that the interpreter lacks, or fails where OPA does not. A built-in that
//! fails is undefined, so its `deny` would pass without a word.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::{Result, anyhow};
use regex::Regex;
use regorus::{Engine, Value};
use sha2::{Digest, Sha256};

pub fn add(engine: &mut Engine) -> Result<()> {
    let sha256 = |arguments: Vec<Value>| {
        let digest = text(&arguments, 0).map(|text| hex::encode(Sha256::digest(text)));
        Ok(digest.map_or(Value::Undefined, Value::from))
    };
    let intersects = |arguments: Vec<Value>| {
        let [first, second] = [0, 1].map(|index| text(&arguments, index).and_then(network));
        let overlap = |((a, a_prefix, a_width), (b, b_prefix, b_width)): (Network, Network)| {
            a_width == b_width && (a ^ b).checked_shr(a_width - a_prefix.min(b_prefix)).unwrap_or(0) == 0
        };
        Ok(first.zip(second).map(overlap).map_or(Value::Undefined, Value::from))
    };
    let mut compiled: BTreeMap<String, Regex> = BTreeMap::new();
    let regex_match = move |arguments: Vec<Value>| {
        let Some((pattern, subject)) = text(&arguments, 0).zip(text(&arguments, 1)) else {
            return Ok(Value::Undefined);
        };
        if !compiled.contains_key(pattern) {
            let regex = Regex::new(pattern).map_err(|_| anyhow!("this regular expression cannot be read"))?;
            compiled.insert(pattern.to_owned(), regex);
        }
        Ok(compiled.get(pattern).is_some_and(|regex| regex.is_match(subject)).into())
    };
    let mut plain = Engine::new();
    engine.add_extension(
        "sprintf".to_owned(),
        2,
        Box::new(move |arguments: Vec<Value>| sprintf(&mut plain, &arguments)),
    )?;
    engine.add_extension("regex.match".to_owned(), 2, Box::new(regex_match))?;
    engine.add_extension("crypto.sha256".to_owned(), 1, Box::new(sha256))?;
    engine.add_extension("net.cidr_intersects".to_owned(), 2, Box::new(intersects))
}

/// Go formats any value with any verb, such as a number with `%s`. Where the interpreter's own
/// function refuses, each verb is taken for `%v`.
fn sprintf(plain: &mut Engine, arguments: &[Value]) -> Result<Value> {
    let values = arguments.get(1).and_then(|values| values.as_array().ok());
    let Some((format, values)) = text(arguments, 0).zip(values) else { return Ok(Value::Undefined) };
    let mut call = |format: &str, values: Vec<Value>| -> Result<String> {
        plain.set_input(vec![Value::from(format), values.into()].into());
        let results = plain.eval_query("sprintf(input[0], input[1])".to_owned(), false)?;
        let first = results.result.first().and_then(|result| result.expressions.first());
        Ok(first.ok_or_else(|| anyhow!("sprintf gave nothing"))?.value.as_string()?.to_string())
    };
    if let Ok(text) = call(format, values.iter().cloned().collect()) {
        return Ok(text.into());
    }
    let mut values = values.iter().cloned();
    let verbs = regex::regex!(r"%[^a-zA-Z%]*[a-zA-Z%]");
    let text = verbs.replace_all(format, |verb: &regex::Captures| match &verb[0] {
        "%%" => "%".to_owned(),
        verb => values.next().and_then(|value| call("%v", vec![value]).ok()).unwrap_or_else(|| verb.to_owned()),
    });
    Ok(text.into_owned().into())
}

fn text(arguments: &[Value], index: usize) -> Option<&str> {
    arguments.get(index)?.as_string().ok().map(|text| &**text)
}

/// An address, the length of its prefix, and its width in bits.
type Network = (u128, u32, u32);

fn network(cidr: &str) -> Option<Network> {
    let (address, prefix) = cidr.split_once('/')?;
    let (bits, width) = match address.parse().ok()? {
        IpAddr::V4(address) => (address.to_bits().into(), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    };
    prefix.parse().ok().filter(|prefix| *prefix <= width).map(|prefix| (bits, prefix, width))
}
