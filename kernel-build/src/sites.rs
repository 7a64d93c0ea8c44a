//! The tables that lead from a fault's site number to a file and line.
//!
//! The compiler lists each site by its token, which formatting does not move, and only that list is locked. Each build
//! turns it into the table of lines that the bindings include.

use std::collections::HashMap;

use kernel_source::significant_tokens;

use crate::document::quote;
use crate::error::{Error, Result};
use crate::files::Output;
use crate::folder::Input;

/// The folder of the lists and the tables.
pub(crate) const FOLDER: &str = "sites";

/// The list of a module's sites: on each line a token's index, its file and the message, with tabs between.
#[cfg(feature = "compiler")]
pub(crate) fn list(module: &kernel_ir::Module, stem: &str) -> Output {
    let files = module.sources.files();
    let mut tokens = HashMap::new();
    let mut text = String::new();
    for site in &module.declarations.fault_sites {
        let (file, offset) = module.sources.origin(site.span).unwrap_or((&files[0], 0));
        let tokens = tokens.entry(&file.path).or_insert_with(|| significant_tokens(&file.text, module.language));
        let index = tokens.partition_point(|token| token.end() <= offset);
        text.push_str(&format!("{index}\t{}\t{:?}\n", quote(&file.path), site.message));
    }
    Output { path: format!("{FOLDER}/{stem}.txt"), bytes: text.into_bytes() }
}

/// Where the table for the list at `path` goes.
pub(crate) fn table_path(path: &str) -> String {
    format!("{}.rs", path.trim_end_matches(".txt"))
}

/// Turns a list of sites into their table, and leaves any other output as it is.
///
/// `inputs` are the files that the sites may lie in, and `folder` goes before their paths.
pub(crate) fn localize(output: Output, inputs: &[&Input], folder: &str) -> Result<Output> {
    if !output.path.strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/')) {
        return Ok(output);
    }
    let mut positions = HashMap::new();
    let mut table = String::from("&[\n");
    for line in String::from_utf8_lossy(&output.bytes).lines() {
        let mut site = || {
            let [index, file, message] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
            let input = inputs.iter().find(|input| quote(&input.path) == file)?;
            let positions = positions.entry(&input.path).or_insert_with(|| token_positions(input));
            let (line, column) = positions.get(index.parse::<usize>().ok()?)?;
            let file = format!("{folder}/{}", input.path);
            Some(format!("    Site {{ file: {file:?}, line: {line}, column: {column}, message: {message} }},\n"))
        };
        table.push_str(&site().ok_or_else(|| Error::new(format!("`{}` does not fit the sources", output.path)))?);
    }
    table.push_str("]\n");
    Ok(Output { path: table_path(&output.path), bytes: table.into_bytes() })
}

/// The line and column of each significant token.
fn token_positions(input: &Input) -> Vec<(usize, usize)> {
    let (mut line, mut column, mut passed) = (1, 1, 0);
    let position = |token: kernel_source::Token| {
        for character in input.text[passed..token.start].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        passed = token.start;
        (line, column)
    };
    significant_tokens(&input.text, input.language).into_iter().map(position).collect()
}
