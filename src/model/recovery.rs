//! The user's key to which a state is encrypted when it has to leave the runner. The format is age's.

use serde::Deserialize;

/// An age public key.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct RecoveryKey(String);

impl TryFrom<String> for RecoveryKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let key = Self(text.trim().to_owned());
        match key.encrypt(b"") {
            Some(_) => Ok(key),
            None if cfg!(not(feature = "clouds")) => {
                Err("this build cannot encrypt: build it with its default features")
            }
            None if key.0.contains("AGE-SECRET-KEY") => {
                Err("this is a private key: make a new pair with `age-keygen`, and write its public key here")
            }
            None => Err("this is no age public key: write the `age1…` that `age-keygen` prints"),
        }
    }
}

impl RecoveryKey {
    #[cfg(not(feature = "clouds"))]
    pub fn encrypt(&self, _: &[u8]) -> Option<String> {
        None
    }

    #[cfg(feature = "clouds")]
    #[expect(deprecated, reason = "X25519 is the kind of key that `age-keygen` makes by default")]
    pub fn encrypt(&self, plain: &[u8]) -> Option<String> {
        match self.0.parse::<age::x25519::Recipient>() {
            Ok(key) => age::encrypt_and_armor(&key, plain).ok(),
            Err(_) => age::encrypt_and_armor(&self.0.parse::<age::pq::Recipient>().ok()?, plain).ok(),
        }
    }
}

pub fn is_encrypted(file: &[u8]) -> bool {
    let start = super::text::decode(file.get(..100).unwrap_or(file));
    ["-----BEGIN AGE ENCRYPTED FILE", "age-encryption.org/"].iter().any(|mark| start.trim_start().starts_with(mark))
}

#[cfg(not(feature = "clouds"))]
pub fn decrypt(_: &[u8], _: &str) -> Result<Vec<u8>, &'static str> {
    Err("needs a build of Y-IaC with its default features")
}

/// `identities` is the text of a file that `age-keygen` wrote. The error completes a sentence about the encrypted file.
#[cfg(feature = "clouds")]
pub fn decrypt(file: &[u8], identities: &str) -> Result<Vec<u8>, &'static str> {
    let keys = age::IdentityFile::from_buffer(identities.as_bytes()).ok().and_then(|it| it.into_identities().ok());
    let keys = keys.ok_or("needs the private key from `age-keygen`, and --identity names something else")?;
    let damaged = "is damaged or cut short";
    let decryptor = age::Decryptor::new(age::armor::ArmoredReader::new(file)).map_err(|_| damaged)?;
    let opened = decryptor.decrypt(keys.iter().map(|key| key.as_ref() as &dyn age::Identity));
    let mut reader = opened.map_err(|_| "was encrypted to another key than that of --identity")?;
    let mut plain = Vec::new();
    std::io::Read::read_to_end(&mut reader, &mut plain).map_err(|_| damaged)?;
    Ok(plain)
}
