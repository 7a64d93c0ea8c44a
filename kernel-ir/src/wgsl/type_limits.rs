//! Refuses types that nest too deeply or have too many parts. naga's parser visits every part, so this comes first.

use kernel_source::{Diagnostic, Language, Lexer};
use rustc_hash::FxHashMap;

use super::outline::{Item, Outline};

/// The longest chain of structs and aliases, each made of the next.
const MAX_DEPTH: usize = 255;
/// The most members of a type, with those of its members.
const MAX_MEMBERS: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    members: usize,
}

struct Survey<'a> {
    text: &'a str,
    outline: &'a Outline<'a>,
    extents: FxHashMap<&'a str, Extent>,
}

pub(super) fn check(text: &str, outline: &Outline) -> Result<(), Diagnostic> {
    let mut survey = Survey { text, outline, extents: FxHashMap::default() };
    outline.items.iter().filter(|item| is_type(item)).try_for_each(|item| survey.extent(item, 0).map(drop))
}

fn is_type(item: &Item) -> bool {
    matches!(item.keyword, "struct" | "alias")
}

impl<'a> Survey<'a> {
    /// `outer` counts the types through which this one was reached.
    fn extent(&mut self, item: &Item<'a>, outer: usize) -> Result<Extent, Diagnostic> {
        if let Some(&extent) = self.extents.get(item.name) {
            return Ok(extent);
        }
        let too_deep = || Diagnostic::error(item.span, format!("types nest more than {MAX_DEPTH} deep here"));
        if outer >= MAX_DEPTH {
            return Err(too_deep());
        }
        // A type that holds itself is for naga to report.
        self.extents.insert(item.name, Extent::default());
        let mut extent = Extent { depth: 1, members: item.members.len() };
        let mut tokens = Lexer::new(&self.text[item.text.clone()], Language::Wgsl).peekable();
        while let Some(token) = tokens.next() {
            let is_member_name = tokens.peek().is_some_and(|next| next.text == ":");
            if let Some(part) = self.outline.item(token.text).filter(|part| is_type(part) && !is_member_name) {
                let Extent { depth, members } = self.extent(part, outer + 1)?;
                extent = Extent { depth: extent.depth.max(depth + 1), members: extent.members.saturating_add(members) };
            }
        }
        if extent.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if extent.members > MAX_MEMBERS {
            let message = format!("`{}` has more than {MAX_MEMBERS} members, with those of its parts", item.name);
            return Err(Diagnostic::error(item.span, message).help("use an array for parts of one type"));
        }
        self.extents.insert(item.name, extent);
        Ok(extent)
    }
}
