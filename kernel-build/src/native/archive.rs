//! `ar` archives. We write the plainest kind, with no index, and rustc adds the one that the target's linker wants.

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;
const NAME_BYTES: usize = 16;

/// Joins named members. A name has at most 15 bytes.
pub(super) fn join(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = MAGIC.to_vec();
    for (name, bytes) in members {
        let (name, time, owner, group, mode, size) = (format!("{name}/"), 0, 0, 0, 644, bytes.len());
        archive.extend_from_slice(format!("{name:<16}{time:<12}{owner:<6}{group:<6}{mode:<8}{size:<10}`\n").as_bytes());
        archive.extend_from_slice(bytes);
        if size % 2 == 1 {
            archive.push(b'\n');
        }
    }
    archive
}

/// Makes an rlib a plain static library, by renaming in place the members that rustc put there.
///
/// A crate that bundles the library would take them for its own metadata and code, and LTO would look for their bitcode.
pub(super) fn disown(archive: &mut [u8]) -> Option<()> {
    let mut start = MAGIC.len();
    while start < archive.len() {
        let (header, rest) = archive[start..].split_at_mut_checked(HEADER_BYTES)?;
        let number = |field: &[u8]| str::from_utf8(field).ok()?.trim().parse::<usize>().ok();
        let size = number(&header[48..58])?;
        // Long names stand in a table of their own, or on Apple's systems before a member's content.
        let long_names = match &header[..NAME_BYTES] {
            [b'/', b'/', ..] => size,
            [b'#', b'1', b'/', length @ ..] => number(length)?,
            _ => 0,
        };
        for names in [&mut header[..NAME_BYTES], rest.get_mut(..long_names)?] {
            for (old, new) in [(&b"lib.rmeta"[..], &b"wrapper.o"[..]), (b".rcgu.o", b"_rcgu.o")] {
                while let Some(at) = names.windows(old.len()).position(|window| window == old) {
                    names[at..at + old.len()].copy_from_slice(new);
                }
            }
        }
        start += HEADER_BYTES + size.next_multiple_of(2);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renames_members_and_leaves_their_content() {
        let archive = |metadata: &str, object: &str| {
            let content = "lib.rmeta .rcgu.o";
            let members = [("/", object), (metadata, content), ("#1/12", &format!("{object}{content}"))];
            let mut bytes = join(&members.map(|(name, content)| (name.to_owned(), content.into())));
            // Only GNU's names end in a slash.
            let at = bytes.windows(6).position(|name| name == b"#1/12/").unwrap();
            bytes[at + 5] = b' ';
            bytes
        };
        let mut rlib = archive("lib.rmeta", "a.cgu.rcgu.o");
        disown(&mut rlib).unwrap();
        assert_eq!(rlib, archive("wrapper.o", "a.cgu_rcgu.o"));
    }
}
