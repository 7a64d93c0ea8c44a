//! "Did you mean" for misspelt names.

/// A help line for an unknown `name`: the candidate that it most resembles, or else a short list of them.
pub fn suggest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 12;
    // Comparing two names takes the product of their lengths.
    const LONGEST: usize = 256;
    let candidates: Vec<S> = candidates.into_iter().filter(|candidate| candidate.as_ref().len() <= LONGEST).collect();
    let name = &name[..name.floor_char_boundary(2 * LONGEST)];
    let lower = name.to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&lower, &candidate.to_lowercase());
    let nearest = candidates.iter().map(|candidate| (distance(candidate.as_ref()), candidate.as_ref())).min();
    match nearest {
        None => "there are none".to_owned(),
        Some((distance, candidate)) if distance <= name.len().div_ceil(3) => format!("did you mean `{candidate}`?"),
        Some(_) => {
            let names: Vec<_> = candidates.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
            let more = if candidates.len() > LISTED { ", ..." } else { "" };
            format!("expected one of {}{more}", names.join(", "))
        }
    }
}
