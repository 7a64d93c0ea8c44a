//! `#[kernel]`, for when rustc or rust-analyzer reads a kernel file. It has no dependencies, as every user builds it.

use proc_macro::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream, TokenTree};

/// Marks a function as an entry point.
///
/// `#[kernel(workgroup = 256)]` gives the invocations of a workgroup, and `workgroup = [16, 16]` gives them along two or
/// three axes. The default is 64.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut output = tokens("#[allow(dead_code, clippy::too_many_arguments)]");
    match workgroup(arguments) {
        Ok(size) => output.extend(mentioning(size, item)),
        Err(span) => {
            output.extend(item);
            output.extend(error(span, "write `#[kernel(workgroup = 64)]`, or `workgroup = [8, 8]` for more axes"));
        }
    }
    output
}

/// Marks a function as a vertex stage. It returns a clip position, or that and its varyings.
#[proc_macro_attribute]
pub fn vertex(arguments: TokenStream, item: TokenStream) -> TokenStream {
    stage(arguments, item)
}

/// Marks a function as a fragment stage. It returns a colour, or a struct with one for each attachment.
#[proc_macro_attribute]
pub fn fragment(arguments: TokenStream, item: TokenStream) -> TokenStream {
    stage(arguments, item)
}

fn stage(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut output = kernel(TokenStream::new(), item);
    if let Some(first) = arguments.into_iter().next() {
        output.extend(error(first.span(), "a graphics stage takes no arguments"));
    }
    output
}

fn tokens(text: &str) -> TokenStream {
    text.parse().expect("the text is Rust")
}

/// The value of `workgroup`, or the place of a mistake.
fn workgroup(arguments: TokenStream) -> Result<TokenStream, Span> {
    let mut arguments: Vec<_> = arguments.into_iter().collect();
    let is = |token: &TokenTree, text: &str| token.to_string() == text;
    arguments.pop_if(|last| is(last, ","));
    match &arguments[..] {
        [] => Ok(TokenStream::new()),
        [name, equals, value @ ..] if is(name, "workgroup") && is(equals, "=") && !value.is_empty() => {
            match value.iter().find(|token| is(token, "=")) {
                Some(second) => Err(second.span()),
                None => Ok(value.iter().cloned().collect()),
            }
        }
        [first, ..] => Err(first.span()),
    }
}

/// The function with `let _ = (size);` first in its body, so that rustc checks the size and sees its constants used.
fn mentioning(size: TokenStream, function: TokenStream) -> TokenStream {
    let mut parts: Vec<_> = function.into_iter().collect();
    if let Some(TokenTree::Group(body)) = parts.last_mut()
        && !size.is_empty()
        // Inner attributes would have to come first.
        && body.stream().into_iter().next().is_none_or(|first| first.to_string() != "#")
    {
        let mut statements = tokens("let _ =");
        statements.extend(size);
        statements.extend(tokens(";"));
        statements.extend(body.stream());
        let span = body.span();
        *body = Group::new(body.delimiter(), statements);
        body.set_span(span);
    }
    parts.into_iter().collect()
}

fn error(span: Span, message: &str) -> impl Iterator<Item = TokenTree> {
    let message = Group::new(Delimiter::Brace, TokenTree::from(Literal::string(message)).into());
    let call = [Ident::new("compile_error", span).into(), Punct::new('!', Spacing::Alone).into(), message.into()];
    call.into_iter().map(move |mut token: TokenTree| {
        token.set_span(span);
        token
    })
}
