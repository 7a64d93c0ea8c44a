//! Text that is written a line at a time.

/// Appends a formatted line to a writer's `text`. The arguments may themselves write lines, which then come first.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.text.push_str(&line);
        $writer.text.push('\n');
    }};
}

pub(crate) use emit;
