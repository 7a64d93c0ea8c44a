//! Turns what a Rust kernel's `println!` logged into text.

use std::fmt::{Debug, Display, LowerExp};

use crate::Kernel;

/// The text of the line with this site, whose numbers are taken from `words`. `None` if there are too few.
///
/// The site's message is the template. In it `{{` is a brace, and `{f32:.3}` is a number with its type and style.
fn format_line(kernel: &Kernel, site: u32, words: &mut dyn Iterator<Item = u32>) -> Option<String> {
    let (mut text, mut rest) = (String::new(), kernel.sites.get(site as usize)?.message);
    while let Some((before, after)) = rest.split_once('{') {
        text.push_str(before);
        if let Some(after) = after.strip_prefix('{') {
            text.push('{');
            rest = after;
            continue;
        }
        let place;
        (place, rest) = after.split_once('}')?;
        let (ty, style) = place.split_once(':')?;
        let low = u64::from(words.next()?);
        let bits = if ty.ends_with("64") { low | u64::from(words.next()?) << 32 } else { low };
        text.push_str(&number(ty, bits, style));
    }
    Some(text + rest)
}

/// Prints what a kernel's `println!` calls gave: for each a site, and then the words of its numbers.
pub fn print_lines(kernel: &Kernel, words: &[u32]) {
    let mut words = words.iter().copied();
    while let Some(line) = words.next().and_then(|site| format_line(kernel, site, &mut words)) {
        print!("{line}");
    }
}

/// Prints the lines in a log, whose first word counts the others.
pub(crate) fn print_log(kernel: &Kernel, log: &[u32]) {
    let Some((&count, words)) = log.split_first() else { return };
    print_lines(kernel, &words[..words.len().min(count as usize)]);
    if count as usize >= log.len() {
        println!("(`{}` printed more than one launch can keep)", kernel.name);
    }
}

fn number(ty: &str, bits: u64, style: &str) -> String {
    let sizes = style.trim_start_matches(['>', '+', '#']).trim_end_matches(['?', 'x', 'X', 'b', 'e']);
    let (width, precision) = sizes.split_once('.').map_or((sizes, None), |(width, rest)| (width, rest.parse().ok()));
    let unused = 64 - ty[1..].parse().unwrap_or(32u32).clamp(1, 64);
    let (raised, radix) = (bits << unused, style.chars().find(|letter| "xXb".contains(*letter)));
    let digits = match (ty, radix) {
        ("bool", _) => return format!("{:1$}", bits != 0, width.parse().unwrap_or(0)),
        ("f32", _) => float(f32::from_bits(bits as u32), precision, style),
        ("f64", _) => float(f64::from_bits(bits), precision, style),
        (_, Some('x')) => format!("{:x}", raised >> unused),
        (_, Some('X')) => format!("{:X}", raised >> unused),
        (_, Some(_)) => format!("{:b}", raised >> unused),
        _ if ty.starts_with('i') => (raised as i64 >> unused).to_string(),
        _ => bits.to_string(),
    };
    let plus = if style.contains('+') { "+" } else { "" };
    let (sign, digits) = digits.strip_prefix('-').map_or((plus, &*digits), |digits| ("-", digits));
    let prefix = radix.filter(|_| style.contains('#')).map_or("", |radix| if radix == 'b' { "0b" } else { "0x" });
    let gap = width.parse().unwrap_or(0usize).saturating_sub(sign.len() + prefix.len() + digits.len());
    let (spaces, zeros) = if width.starts_with('0') { (0, gap) } else { (gap, 0) };
    [&" ".repeat(spaces), sign, prefix, &"0".repeat(zeros), digits].concat()
}

fn float(value: impl Display + Debug + LowerExp, precision: Option<usize>, style: &str) -> String {
    match (precision, style.ends_with('e')) {
        (Some(precision), true) => format!("{value:.precision$e}"),
        (Some(precision), false) => format!("{value:.precision$}"),
        (None, true) => format!("{value:e}"),
        (None, false) if style.ends_with('?') => format!("{value:?}"),
        (None, false) => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn numbers_look_as_rust_prints_them() {
        macro_rules! same {
            ($ty:literal, $bits:expr, $value:expr, $($style:literal)*) => {
                $(assert_eq!(number($ty, $bits as u64, $style), format!(concat!("{:", $style, "}"), $value));)*
            };
        }
        same!("u32", 255, 255u32, "" "5" ">5" "+" "#06x" "X" "#b" "?" "02x?");
        same!("i8", -3i32 as u32, -3i8, "" "05" "x" "+4");
        same!("i64", i64::MIN, i64::MIN, "" "#x");
        same!("f32", 2f32.to_bits(), 2f32, "" "?" ".2" "8.3" "+08.1" "e" ".1e");
        same!("f64", (-0.1f64).to_bits(), -0.1f64, "" "07.3");
        same!("bool", 1, true, "" "?" "6");
    }
}
