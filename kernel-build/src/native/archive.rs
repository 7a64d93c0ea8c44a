//! The plainest `ar` archive. It has no index: rustc adds the one that the target's linker wants.

/// Joins named members. A name has at most 15 bytes.
pub(super) fn join(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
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
