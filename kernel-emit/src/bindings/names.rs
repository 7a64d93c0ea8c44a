//! Rust names for the files and items of kernels.
//!
//! Where several names would become one, a name that needs no change keeps it. The others take `_2`, `_3` and so on in
//! the order of their bytes, so that the order of declaration does not matter.

use std::collections::{BTreeMap, BTreeSet};

/// One of Rust's naming conventions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// `snake_case`
    Snake,
    /// `UpperCamelCase`
    Camel,
    /// `UPPER_CASE`
    Upper,
}

impl Case {
    /// The name in this convention, before keywords are escaped.
    pub fn apply(self, name: &str) -> String {
        if self.is_kept(name.as_bytes()) {
            return name.to_owned();
        }
        let words = words(name);
        let body = match self {
            Self::Snake => words.join("_").to_lowercase(),
            Self::Upper => words.join("_").to_uppercase(),
            Self::Camel => words.iter().map(|word| capitalize(word)).collect(),
        };
        match body.chars().next() {
            None => self.apply("unnamed"),
            Some(first) if unicode_ident::is_xid_start(first) => body,
            Some(_) => format!("_{body}"),
        }
    }

    /// Whether an ASCII name follows the convention already.
    fn is_kept(self, name: &[u8]) -> bool {
        let mut at = 0;
        while at < name.len() {
            let fits = match (name[at], self) {
                (b'0'..=b'9', _) => at > 0,
                (b'a'..=b'z', Self::Camel) => at > 0,
                (b'a'..=b'z', Self::Snake) | (b'A'..=b'Z', Self::Camel | Self::Upper) => true,
                (b'_', Self::Snake | Self::Upper) => name.len() > 1 && (at == 0 || name[at - 1] != b'_'),
                _ => false,
            };
            if !fits {
                return false;
            }
            at += 1;
        }
        at > 0
    }
}

/// Splits a name at whatever cannot be part of a word, and where lower case turns to upper: `loadRGBData` has three.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name.split(|character: char| character == '_' || !unicode_ident::is_xid_continue(character)) {
        let characters: Vec<char> = part.chars().collect();
        for (at, &character) in characters.iter().enumerate() {
            let starts_word = at == 0
                || character.is_uppercase()
                    && (characters[at - 1].is_lowercase() || characters.get(at + 1).is_some_and(|c| c.is_lowercase()));
            match words.last_mut() {
                Some(word) if !starts_word => String::push(word, character),
                _ => words.push(character.to_string()),
            }
        }
    }
    words
}

fn capitalize(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

/// The name as Rust code spells it: a keyword gets `r#`.
pub fn escape(name: &str) -> String {
    #[rustfmt::skip]
    const KEYWORDS: [&str; 48] = [
        "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn", "else", "enum",
        "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop", "macro", "match", "mod",
        "move", "mut", "override", "priv", "pub", "ref", "return", "static", "struct", "trait", "true", "try", "type",
        "typeof", "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
    ];
    if KEYWORDS.binary_search(&name).is_ok() { format!("r#{name}") } else { name.to_owned() }
}

/// Hands out distinct names.
#[derive(Debug)]
pub struct Scope {
    case: Case,
    taken: BTreeSet<String>,
}

impl Scope {
    /// A scope in which every name is free.
    pub fn new(case: Case) -> Self {
        Self { case, taken: BTreeSet::new() }
    }

    /// Whether `source` would lose its plain name to an earlier one.
    pub fn is_taken(&self, source: &str) -> bool {
        self.taken.contains(&self.case.apply(source))
    }

    /// A name for each of `sources`, in their order, with keywords not yet [escaped](escape).
    pub fn claim<S: AsRef<str>>(&mut self, sources: &[S]) -> Vec<String> {
        let mut names = Vec::with_capacity(sources.len());
        for source in sources {
            let name = self.case.apply(source.as_ref());
            // These have no raw form, or would hide the runtime.
            let is_reserved = matches!(&*name, "self" | "Self" | "super" | "crate" | "kernel_rt");
            names.push(if is_reserved { name + "_" } else { name });
        }
        let mut order: Vec<usize> = (0..sources.len()).collect();
        if names.iter().zip(sources).any(|(name, source)| name != source.as_ref()) {
            order.sort_by_key(|&index| (names[index] != sources[index].as_ref(), sources[index].as_ref()));
        }
        order.retain(|&index| !self.taken.insert(names[index].clone()));
        let joint = if self.case == Case::Camel { "" } else { "_" };
        for index in order {
            let stem = names[index].trim_end_matches('_').to_owned();
            for number in 2.. {
                names[index] = format!("{stem}{joint}{number}");
                if self.taken.insert(names[index].clone()) {
                    break;
                }
            }
        }
        names
    }
}

/// The module of each file, such as `image::blur` for `image/blur.wgsl`, with keywords not yet [escaped](escape).
///
/// A file shares its module with a folder of exactly its name.
pub fn modules(paths: &[&str]) -> Vec<String> {
    let mut modules = vec![String::new(); paths.len()];
    name_children("", paths.iter().copied().enumerate().collect(), &mut modules);
    modules
}

/// Names what lies in one folder. `paths` are relative to it, each with its index in `modules`.
fn name_children(prefix: &str, paths: Vec<(usize, &str)>, modules: &mut [String]) {
    let mut folders: BTreeMap<&str, Vec<(usize, &str)>> = BTreeMap::new();
    let mut children = Vec::new();
    for (index, path) in paths {
        match path.split_once('/') {
            Some((folder, rest)) => folders.entry(folder).or_default().push((index, rest)),
            None => children.push((path.rsplit_once('.').map_or(path, |(stem, _)| stem), Some(index), Vec::new())),
        }
    }
    for (stem, _, below) in &mut children {
        *below = folders.remove(stem).unwrap_or_default();
    }
    children.extend(folders.into_iter().map(|(folder, below)| (folder, None, below)));
    let names = Scope::new(Case::Snake).claim(&children.iter().map(|child| child.0).collect::<Vec<_>>());
    for ((_, file, below), name) in children.into_iter().zip(names) {
        if !below.is_empty() {
            name_children(&format!("{prefix}{name}::"), below, modules);
        }
        if let Some(index) = file {
            modules[index] = format!("{prefix}{name}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_distinct_names() {
        for (case, sources, expected) in [
            (Case::Snake, "maxValue max_value MaxValue max_value_", "max_value_3 max_value max_value_2 max_value_"),
            (
                Case::Snake,
                "loadRGBData two__bars _pad0 self Größe -",
                "load_rgb_data two_bars _pad0 self_ größe unnamed",
            ),
            (Case::Camel, "light_data LightData blur5x5 self M_PI", "LightData2 LightData Blur5x5 Self_ MPi"),
            (Case::Upper, "tile TILE TILE_2 stepSize", "TILE_3 TILE TILE_2 STEP_SIZE"),
        ] {
            assert_eq!(Scope::new(case).claim(&sources.split(' ').collect::<Vec<_>>()).join(" "), expected);
        }
    }

    #[test]
    fn names_modules_after_files() {
        let paths = ["3d-blur.v2.wgsl", "a-b.wgsl", "a.rs", "a.wgsl", "a/b.wgsl", "a_b.wgsl", "My Dir/type.WGSL"];
        assert_eq!(modules(&paths), ["_3d_blur_v2", "a_b_2", "a", "a_2", "a::b", "a_b", "my_dir::type"]);
    }
}
