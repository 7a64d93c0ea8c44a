//! Source text as a tree, whose parts can be cut away.

use std::fmt;

#[derive(Clone, Default)]
pub(crate) struct Node {
    /// The text before each child, and after the last.
    texts: Vec<String>,
    children: Vec<Node>,
    /// Simpler text that can stand in its place, if there is any.
    fallback: Option<String>,
}

impl Node {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { texts: vec![text.into()], ..Self::default() }
    }

    /// The template, with a child from `fill` in place of each `$` and the character after it.
    pub(crate) fn expand(template: &str, mut fill: impl FnMut(char) -> Self) -> Self {
        let mut pieces = template.split('$');
        let mut node = Self::text(pieces.next().unwrap_or_default());
        for piece in pieces {
            let mut characters = piece.chars();
            node.children.extend(characters.next().map(&mut fill));
            node.texts.push(characters.collect());
        }
        node
    }

    pub(crate) fn list(children: Vec<Self>) -> Self {
        Self { texts: vec![String::new(); children.len() + 1], children, fallback: None }
    }

    pub(crate) fn or(self, fallback: impl Into<String>) -> Self {
        Self { fallback: Some(fallback.into()), ..self }
    }

    /// Cuts away all that it can while `still_fails` holds, largest parts first.
    pub(crate) fn shrink(&self, still_fails: &mut dyn FnMut(&Self) -> bool) -> Self {
        let (mut best, mut paths) = (self.clone(), std::collections::VecDeque::from([Vec::new()]));
        while let Some(path) = paths.pop_front() {
            let node = best.at(&path).clone();
            // A child with the same fallback has the same type, so it can take its parent's place.
            let heirs = node.descendants_like(&node.fallback).into_iter().cloned();
            let mut simpler = node.fallback.iter().map(Self::text).chain(heirs).map(|replacement| {
                let mut candidate = best.clone();
                *candidate.at(&path) = replacement;
                candidate
            });
            match simpler.find(|candidate| still_fails(candidate)) {
                Some(smaller) => {
                    best = smaller;
                    paths.push_front(path);
                }
                None => paths.extend((0..node.children.len()).map(|child| [&path[..], &[child]].concat())),
            }
        }
        best
    }

    fn descendants_like(&self, fallback: &Option<String>) -> Vec<&Self> {
        let children = self.children.iter().filter(|_| fallback.is_some());
        let alike = children.flat_map(|child| match child.fallback {
            None => child.descendants_like(fallback),
            Some(_) => Vec::from_iter((child.fallback == *fallback).then_some(child)),
        });
        alike.collect()
    }

    fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |node, &child| &mut node.children[child])
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, text) in self.texts.iter().enumerate() {
            f.write_str(text)?;
            self.children.get(position).map_or(Ok(()), |child| child.fmt(f))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_keeps_only_what_fails() {
        let sum = |a: &Node, b: &Node| {
            Node::expand("($a + $b)", |name| if name == 'a' { a.clone() } else { b.clone() }).or("0")
        };
        let [good, bad] = ["good", "bad"].map(|text| Node::text(text).or("0"));
        let statement = |value: Node| Node::expand("f($e);", |_| value.clone()).or("");
        let tree = Node::list(vec![statement(good.clone()), statement(sum(&good, &sum(&bad, &good)))]);
        assert_eq!(tree.shrink(&mut |tree| tree.to_string().contains("bad")).to_string(), "f(bad);");
    }
}
