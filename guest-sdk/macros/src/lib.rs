//! The `#[rule]` and `#[checker]` attributes. Use them through `sprag_sdk`.

use proc_macro::TokenStream;
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{ItemFn, LitBool, LitStr, Token, bracketed, parse_macro_input};

/// Makes `fn(&Call, &History) -> Verdict` the module's rule.
///
/// | Option | Meaning |
/// |---|---|
/// | `tools = ["a", "b_*"]` | Judge only these tools; `*` stands for any text |
/// | `programs = ["git"]` | Judge only shell commands that run one of these |
/// | `workspace` | Mount the agent's files at `/workspace` |
#[proc_macro_attribute]
pub fn rule(options: TokenStream, function: TokenStream) -> TokenStream {
    export(Kind::Rule, options, function)
}

/// Makes `fn(&Episode) -> Score` the module's checker. With the option `workspace`, the files that
/// the agent left behind are mounted at `/workspace`.
#[proc_macro_attribute]
pub fn checker(options: TokenStream, function: TokenStream) -> TokenStream {
    export(Kind::Checker, options, function)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Rule,
    Checker,
}

fn export(kind: Kind, options: TokenStream, function: TokenStream) -> TokenStream {
    let (mut tools, mut programs, mut workspace) = (Vec::new(), Vec::new(), false);
    let parser = syn::meta::parser(|option| {
        if option.path.is_ident("workspace") {
            workspace = !option.input.peek(Token![=]) || option.value()?.parse::<LitBool>()?.value;
        } else if kind == Kind::Checker {
            return Err(option.error("a checker's only option is `workspace`"));
        } else if option.path.is_ident("tools") {
            tools = names(&option)?;
        } else if option.path.is_ident("programs") {
            programs = names(&option)?;
        } else {
            return Err(option.error("a rule's options are `tools`, `programs` and `workspace`"));
        }
        Ok(())
    });
    parse_macro_input!(options with parser);
    let function = parse_macro_input!(function as ItemFn);
    let name = &function.sig.ident;
    // A wrong signature is reported at the signature.
    let entry = match kind {
        Kind::Rule => quote_spanned!(function.sig.span()=> ::sprag_sdk::export::Entry::Rule(#name)),
        Kind::Checker => quote_spanned!(function.sig.span()=> ::sprag_sdk::export::Entry::Checker(#name)),
    };
    quote! {
        #function

        #[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
        #[used]
        static ONE_RULE_OR_CHECKER_PER_MODULE: ::sprag_sdk::export::Module = ::sprag_sdk::export::Module {
            entry: #entry,
            tools: &[#(#tools),*],
            programs: &[#(#programs),*],
            workspace: #workspace,
        };
    }
    .into()
}

fn names(option: &syn::meta::ParseNestedMeta) -> syn::Result<Vec<LitStr>> {
    let value = option.value()?;
    let list;
    bracketed!(list in value);
    let names = Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?;
    if names.is_empty() {
        return Err(option.error("name at least one, or leave the option out to judge every call"));
    }
    Ok(names.into_iter().collect())
}
