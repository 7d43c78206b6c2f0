//! Built-in functions of OPA that policies on plans use, and the interpreter lacks.

use std::net::IpAddr;

use anyhow::Result;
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
    engine.add_extension("crypto.sha256".to_owned(), 1, Box::new(sha256))?;
    engine.add_extension("net.cidr_intersects".to_owned(), 2, Box::new(intersects))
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
