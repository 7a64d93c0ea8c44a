//! Checks that patterns cover every value, since the last arm of a `match` is taken with no test.

use std::collections::BTreeSet;

use kernel_source::{Diagnostic, Span};

use super::Table;
use crate::rust::Result;
use crate::rust::tree::{Pattern, PatternKind};
use crate::rust::ty::{Head, Ty};

/// The most rows to look at, as the work can grow exponentially.
const MAX_ROWS: usize = 200_000;

/// The values that a pattern matches. Integers, variants and the lengths of slices are all ranges of numbers.
enum Space {
    All,
    Some {
        first: i128,
        last: i128,
        domain: (i128, i128),
        parts: Vec<(usize, Space)>,
    },
    /// With no alternatives, nothing is known to match.
    Either(Vec<Space>),
}

fn space_of(table: &Table, pattern: &Pattern) -> Space {
    let ty = table.shallow(&pattern.ty);
    match &pattern.kind {
        PatternKind::Any | PatternKind::Bind { inner: None, .. } => Space::All,
        PatternKind::Bind { inner: Some(inner), .. } | PatternKind::Deref(inner) => space_of(table, inner),
        PatternKind::Or(cases) => Space::Either(cases.iter().map(|case| space_of(table, case)).collect()),
        PatternKind::Compare(_) => Space::Either(Vec::new()),
        PatternKind::Range(first, last) => {
            let domain = if let Ty::Prim(prim) = ty { prim.range() } else { (0, 0) };
            Space::Some { first: domain.0.max(*first), last: domain.1.min(*last), domain, parts: Vec::new() }
        }
        PatternKind::Parts { variant, parts } => {
            let (variant, variants) = (*variant as i128, ty.adt().map_or(1, |(adt, _)| adt.variants.len()) as i128);
            let parts = parts.iter().map(|(position, part)| (*position, space_of(table, part))).collect();
            Space::Some { first: variant, last: variant, domain: (0, variants - 1), parts }
        }
        PatternKind::Slice { before, after } => {
            let elements: Vec<_> =
                before.iter().chain(after.iter().flatten()).map(|part| space_of(table, part)).collect();
            let (first, most) = (elements.len() as i128, u32::MAX.into());
            let last = if after.is_some() { most } else { first };
            match elements.iter().all(|element| covers(vec![vec![element]], &mut { MAX_ROWS }).is_ok()) {
                true => Space::Some { first, last, domain: (0, most), parts: Vec::new() },
                false => Space::Either(Vec::new()),
            }
        }
    }
}

/// Whether the rows, whose columns are read from the end, match everything. If not, gives a number that no row has in
/// the last column, if there is one.
fn covers(mut rows: Vec<Vec<&Space>>, budget: &mut usize) -> Result<(), Option<i128>> {
    *budget = budget.checked_sub(rows.len()).ok_or(None)?;
    if rows.iter().any(|row| row.iter().all(|space| matches!(space, Space::All))) {
        return Ok(());
    }
    while let Some(index) = rows.iter().position(|row| matches!(row.last(), Some(Space::Either(_)))) {
        let mut row = rows.swap_remove(index);
        if let Some(Space::Either(cases)) = row.pop() {
            rows.extend(cases.iter().map(|case| row.iter().copied().chain([case]).collect()));
        }
    }
    if rows.is_empty() {
        return Err(None);
    }
    // Between two cuts, all numbers match the same rows.
    let (mut cuts, mut end) = (BTreeSet::new(), 0);
    for row in &rows {
        if let Some(Space::Some { first, last, domain, .. }) = row.last() {
            cuts.extend([domain.0, *first, last + 1]);
            end = domain.1;
        }
    }
    let cuts = if cuts.is_empty() { BTreeSet::from([0]) } else { cuts };
    cuts.into_iter().filter(|&number| number <= end).try_for_each(|number| covers_number(&rows, number, budget))
}

fn covers_number(rows: &[Vec<&Space>], number: i128, budget: &mut usize) -> Result<(), Option<i128>> {
    let matching = rows.iter().filter_map(|row| match row.split_last()? {
        (Space::Some { first, last, parts, .. }, rest) => {
            (*first..=*last).contains(&number).then_some((rest, &parts[..]))
        }
        (_, rest) => Some((rest, &[][..])),
    });
    let matching: Vec<_> = matching.collect();
    if matching.is_empty() {
        return Err(Some(number));
    }
    let positions: BTreeSet<_> =
        matching.iter().flat_map(|(_, parts)| parts.iter().map(|(position, _)| *position)).collect();
    let rows = matching.iter().map(|(rest, parts)| {
        let part = |wanted: &usize| {
            parts.iter().find(|(position, _)| position == wanted).map_or(&Space::All, |(_, part)| part)
        };
        rest.iter().copied().chain(positions.iter().map(part)).collect()
    });
    covers(rows.collect(), budget).map_err(|_| None)
}

pub(super) fn verify(table: &Table, patterns: &[Pattern], is_match: bool, span: Span) -> Result<()> {
    let spaces: Vec<_> = patterns.iter().map(|pattern| space_of(table, pattern)).collect();
    let Err(missing) = covers(spaces.iter().map(|space| vec![space]).collect(), &mut { MAX_ROWS }) else {
        return Ok(());
    };
    let mut ty = patterns.first().map_or_else(Ty::unit, |pattern| table.resolve(&pattern.ty));
    while let Some(target) = ty.target() {
        ty = target.clone();
    }
    let missing = match (missing, &ty) {
        (Some(variant), Ty::Of(Head::Adt(adt), _)) => format!("`{}`", adt.variants[variant as usize].name),
        (Some(truth), &Ty::BOOL) => format!("`{}`", truth != 0),
        (Some(number), Ty::Prim(_)) => format!("`{number}`"),
        _ => "every value".into(),
    };
    Err(match is_match {
        true => {
            Diagnostic::error(span, format!("the arms do not cover {missing}")).help("add an arm, such as `_ => ...`")
        }
        false => Diagnostic::error(span, format!("this pattern does not cover {missing}"))
            .help("use `if let` or `let ... else`"),
    })
}
