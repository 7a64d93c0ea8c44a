//! Messages on standard error in Cargo's style, coloured where the terminal and the user allow it.

use std::fmt::Display;
use std::io::{IsTerminal, stderr};
use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use anstream::{eprint, eprintln};
use clap::builder::styling::{AnsiColor, Style};
use kernel_build::{Built, Error};

const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const STATUS: Style = AnsiColor::BrightGreen.on_default().bold();
const MARGIN: Style = AnsiColor::BrightBlue.on_default().bold();
const BOLD: Style = Style::new().bold();

/// The time between two reports of progress: on a terminal, where each replaces the last, and in a log.
const PROGRESS_INTERVALS: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(5));

/// When progress was last reported, and whether that report is still on the terminal's last line.
static PROGRESS: LazyLock<Mutex<(Instant, bool)>> = LazyLock::new(|| Mutex::new((Instant::now(), false)));

pub(crate) fn set_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

/// Reports progress, once the work has taken long enough for anybody to wonder.
pub(crate) fn progress(stage: &str, done: usize, total: usize) {
    let is_terminal = stderr().is_terminal();
    let interval = if is_terminal { PROGRESS_INTERVALS.0 } else { PROGRESS_INTERVALS.1 };
    if let Ok(mut last) = PROGRESS.lock()
        && last.0.elapsed() >= interval
    {
        eprint!(
            "{STATUS}{stage:>12}{STATUS:#} {:<24}{}",
            format!("{done}/{total}"),
            if is_terminal { '\r' } else { '\n' }
        );
        *last = (Instant::now(), is_terminal);
    }
}

fn erase_progress() {
    if PROGRESS.lock().is_ok_and(|mut last| std::mem::take(&mut last.1)) {
        eprint!("{:40}\r", "");
    }
}

pub(crate) fn status(verb: &str, text: impl Display) {
    erase_progress();
    eprintln!("{STATUS}{verb:>12}{STATUS:#} {text}");
}

pub(crate) fn warning(text: impl Display) {
    erase_progress();
    eprintln!("{WARNING}warning{WARNING:#}: {text}");
}

/// Prints a build's warnings, and what it left in `place`.
pub(crate) fn report(verb: &str, built: &Built, place: &Path) {
    built.warnings.iter().for_each(warning);
    status(verb, format!("{} in {}", count(built.kernels, "kernel"), place.display()));
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn error(error: &Error) {
    erase_progress();
    for line in error.to_string().lines() {
        let margin = line.len() - line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).len();
        let mark = ["|", "-->", "="].into_iter().find(|mark| line[margin..].starts_with(mark));
        if let Some(message) = line.strip_prefix("error") {
            eprintln!("{ERROR}error{ERROR:#}{BOLD}{message}{BOLD:#}");
        } else if let Some(mark) = mark {
            let (margin, rest) = line.split_at(margin + mark.len());
            let style = if margin.trim() == "|" && rest.trim_start().starts_with('^') { ERROR } else { Style::new() };
            eprintln!("{MARGIN}{margin}{MARGIN:#}{style}{rest}{style:#}");
        } else {
            eprintln!("{line}");
        }
    }
}
