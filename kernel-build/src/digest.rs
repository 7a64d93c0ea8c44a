//! SHA-256 digests of bytes, of lists, and of a file's tokens.

use kernel_source::{Language, significant_tokens};
use sha2::{Digest, Sha256};

/// The digest of some bytes, as 64 hexadecimal digits.
pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut text = String::with_capacity(64);
    for &byte in Sha256::digest(bytes).as_slice() {
        text.push(DIGITS[(byte >> 4) as usize] as char);
        text.push(DIGITS[(byte & 15) as usize] as char);
    }
    text
}

/// The digest of a list. Each part ends in a byte that UTF-8 never holds, so different lists never run together.
pub(crate) fn of_parts<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let mut joined = Vec::with_capacity(4096);
    for part in parts {
        joined.extend_from_slice(part.as_ref().as_bytes());
        joined.push(0xff);
    }
    of_bytes(&joined)
}

/// The digest of what a file means, which layout and plain comments do not change.
pub(crate) fn of_tokens(text: &str, language: Language) -> String {
    of_parts(significant_tokens(text, language).iter().map(|token| token.text))
}
