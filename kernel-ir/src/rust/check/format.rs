//! Reads the format string of `println!`.

use kernel_source::{Diagnostic, Span};

use super::{Checker, node};
use crate::rust::Result;
use crate::rust::syntax::name_of;
use crate::rust::tree::{Expr, Kind, Piece};
use crate::rust::ty::Ty;

impl Checker<'_> {
    /// `arguments` are the macro's, and `end` follows the text.
    pub(super) fn print(&mut self, arguments: &[syn::Expr], end: &str, span: Span) -> Result<Expr> {
        let (format, written) = match arguments {
            [] => (String::new(), arguments),
            [syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }), rest @ ..] => (text.value(), rest),
            [other, ..] => return Err(self.origin.error(other, "the format must be a string literal")),
        };
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for argument in written {
            let (name, value) = match argument {
                syn::Expr::Assign(named) if let syn::Expr::Path(name) = &*named.left => {
                    (name.path.get_ident().map(name_of), &*named.right)
                }
                _ => (None, argument),
            };
            names.push(name);
            values.push(self.expr(value, None)?);
        }
        let (mut pieces, mut rest, mut next) = (Vec::new(), &*format, 0..);
        while let Some(brace) = rest.find(['{', '}']) {
            let (text, from_brace) = rest.split_at(brace);
            pieces.push(Piece::Text(text.into()));
            if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
                pieces.push(Piece::Text(from_brace[..1].into()));
                rest = &from_brace[2..];
                continue;
            }
            let unmatched = || Diagnostic::error(span, "the format has an unmatched brace").help("write `{{` for `{`");
            let inside;
            (inside, rest) = from_brace.strip_prefix('{').and_then(|it| it.split_once('}')).ok_or_else(unmatched)?;
            let (name, style) = inside.split_once(':').unwrap_or((inside, ""));
            if !is_supported(style) {
                let error = Diagnostic::error(span, format!("kernels cannot print with `:{style}`"));
                return Err(error.help("they take `+`, `#`, `0`, a width, a precision, and `?`, `x`, `X`, `b` or `e`"));
            }
            let known = if name.is_empty() { next.next() } else { name.parse().ok() };
            let value = match known.or_else(|| names.iter().position(|it| it.as_deref() == Some(name))) {
                Some(position) if position < written.len() => position,
                Some(_) => return Err(Diagnostic::error(span, "the format has more places than there are arguments")),
                None => {
                    let path = syn::parse_str::<syn::Ident>(name).map_err(|_| unmatched())?.into();
                    values.push(self.path_value(None, &path, span)?);
                    values.len() - 1
                }
            };
            pieces.push(Piece::Value(value, style.into()));
        }
        pieces.push(Piece::Text(format!("{rest}{end}")));
        Ok(node(Kind::Print(pieces, values), Ty::unit(), span))
    }
}

/// Whether the runtime knows what follows the `:` of a place.
fn is_supported(style: &str) -> bool {
    let numbers = style.trim_start_matches(['>', '+', '#']).trim_end_matches(['?', 'x', 'X', 'b', 'e']);
    numbers.splitn(2, '.').all(|digits| digits.is_empty() || digits.parse::<u8>().is_ok())
}
