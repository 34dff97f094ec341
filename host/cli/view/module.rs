//! Modules and sets of them.

use indicatif::HumanBytes;
use sprag_api::ship::Exported;
use sprag_model::text::count;
use sprag_model::{Kind, Module, Runtime};
use sprag_store::Generation;

use crate::page::{Page, Tone};

/// What a module is given.
pub fn scope(module: &Module) -> String {
    let manifest = &module.manifest;
    let mut parts = vec![match (manifest.kind, &manifest.tools[..], &manifest.programs[..]) {
        _ if module.is_envelope() => "limits every sequence of calls".to_owned(),
        (Kind::Text, ..) => "is read by the agent".to_owned(),
        (Kind::Checker, ..) => "scores episodes".to_owned(),
        (Kind::Rule, [], []) => "judges every call".to_owned(),
        (Kind::Rule, tools, []) => format!("judges {}", tools.join(", ")),
        (Kind::Rule, _, programs) => format!("judges commands that run {}", programs.join(", ")),
    }];
    let traits = [
        (manifest.workspace, "reads the workspace"),
        (module.runtime == Runtime::Native, "not hermetic"),
        (module.locked, "locked"),
        (module.floor.is_some(), "on a floor"),
    ];
    parts.extend(traits.into_iter().filter(|(has, _)| *has).map(|(_, words)| words.to_owned()));
    parts.join("; ")
}

pub fn generation(page: &mut Page, generation: &Generation) {
    let modules = &generation.set.modules;
    page.put(Tone::Strong, format!("Generation {}", generation.number));
    page.line(format!(
        ": {} in force",
        if modules.is_empty() { "nothing".to_owned() } else { count(modules.len() as u64, "module") }
    ));
    let row = |module: &Module| {
        vec![
            (Tone::Strong, module.name.clone()),
            (
                Tone::Plain,
                format!("{}{}", if module.authority.is_firm() { "" } else { "provisional " }, module.kind()),
            ),
            (Tone::Faint, module.digest.short()),
            (Tone::Plain, crate::page::excerpt(&scope(module), 80)),
        ]
    };
    page.table(&modules.iter().map(row).collect::<Vec<_>>());
}

pub fn exported(page: &mut Page, bundle: &Exported) {
    page.put(Tone::Good, format!("Signed generation {}", bundle.generation));
    let modules = count(bundle.modules.len() as u64, "module");
    page.line(format!(" with {modules} into {}, {}", bundle.file.display(), HumanBytes(bundle.bytes)));
    page.put(Tone::Faint, format!("  {}", bundle.digest)).end();
}
