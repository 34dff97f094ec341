//! Exports through which the host can take back the interpreter's handles, and so use an instance again.

use anyhow::{Context, Result};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, ComponentAliasSection, ComponentExportKind, ComponentExportSection,
    ComponentSection, ComponentSectionId, ComponentTypeSection, ComponentValType, ExportKind,
    InstanceSection, ModuleArg, PrimitiveValType, RawSection,
};
use wasmparser::{ComponentTypeRef, Parser, Payload, Validator, WasmFeatures};

/// `func() -> u32`. It takes a new handle to an `output-stream`, and gives its number.
pub const TAKE: &str = "sprag-take-handle";

/// The kinds of handle that a script can hold: each one's interface and its name there.
pub const RESOURCES: [(&str, &str); 5] = [
    ("wasi:io/streams", "output-stream"),
    ("wasi:io/streams", "input-stream"),
    ("wasi:io/poll", "pollable"),
    ("wasi:filesystem/types", "descriptor"),
    ("wasi:filesystem/types", "directory-entry-stream"),
];

/// The name of a `func(handle: u32)` that drops a handle to `resource`, and traps on any other number.
pub fn dropper(resource: &str) -> String {
    format!("sprag-drop-{resource}")
}

/// Adds [`TAKE`], and a [`dropper`] for each of the [`RESOURCES`].
pub(crate) fn append(mut component: Vec<u8>) -> Result<Vec<u8>> {
    let known = Validator::new_with_features(WasmFeatures::all()).validate_all(&component)?;
    let (counts, interfaces) = (known.as_ref(), interfaces(&component)?);
    let (core, ty) = (counts.function_count(), counts.component_type_count());
    let (function, instance) = (counts.component_function_count(), counts.core_instance_count());
    let import = |interface: &str, kind, name| {
        let found = interfaces.iter().position(|it| it == interface).context("an import is missing")?;
        anyhow::Ok(Alias::InstanceExport { instance: found as u32, kind, name })
    };

    // The host's functions become core functions, and a small module passes each call on to one.
    let (mut aliases, mut lowered) = (ComponentAliasSection::new(), CanonicalFunctionSection::new());
    let mut names = vec![TAKE.to_owned()];
    aliases.alias(import("wasi:cli/stderr", ComponentExportKind::Func, "get-stderr")?);
    lowered.lower(function, []);
    for (resource, (interface, name)) in (ty..).zip(RESOURCES) {
        aliases.alias(import(interface, ComponentExportKind::Type, name)?);
        lowered.resource_drop(resource);
        names.push(dropper(name));
    }
    let module = wat::parse_str(forwarder(&names))?;
    let count = names.len() as u32;
    let mut instances = InstanceSection::new();
    instances.export_items((0..count).map(|at| (&names[at as usize], ExportKind::Func, core + at)));
    instances.instantiate(counts.module_count(), [("host", ModuleArg::Instance(instance))]);

    let (mut types, first_type) = (ComponentTypeSection::new(), ty + RESOURCES.len() as u32);
    types.function().params::<_, ComponentValType>([]).result(Some(PrimitiveValType::U32.into()));
    types.function().params([("handle", PrimitiveValType::U32)]).result(None);
    let (mut forwarded, mut lifted) = (ComponentAliasSection::new(), CanonicalFunctionSection::new());
    let mut exports = ComponentExportSection::new();
    for (at, name) in (0_u32..).zip(&names) {
        forwarded.alias(Alias::CoreInstanceExport { instance: instance + 1, kind: ExportKind::Func, name });
        lifted.lift(core + count + at, first_type + at.min(1), []);
        exports.export(name.as_str(), ComponentExportKind::Func, function + 1 + at, None);
    }

    aliases.append_to_component(&mut component);
    lowered.append_to_component(&mut component);
    RawSection { id: ComponentSectionId::CoreModule.into(), data: &module }
        .append_to_component(&mut component);
    instances.append_to_component(&mut component);
    types.append_to_component(&mut component);
    forwarded.append_to_component(&mut component);
    lifted.append_to_component(&mut component);
    exports.append_to_component(&mut component);
    Ok(component)
}

/// The imported instances, which are the component's first, without their versions.
fn interfaces(component: &[u8]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for payload in Parser::new(0).parse_all(component) {
        let Payload::ComponentImportSection(imports) = payload? else { continue };
        for import in imports {
            let import = import?;
            if matches!(import.ty, ComponentTypeRef::Instance(_)) {
                names.push(import.name.name.split('@').next().unwrap_or_default().to_owned());
            }
        }
    }
    Ok(names)
}

/// A module that exports what it imports. The first function takes a handle, and the others drop one.
fn forwarder(names: &[String]) -> String {
    let (mut imports, mut functions) = (String::new(), String::new());
    for (at, name) in names.iter().enumerate() {
        let (signature, argument) =
            if at == 0 { ("(result i32)", "") } else { ("(param i32)", "(local.get 0)") };
        imports += &format!(r#"(import "host" "{name}" (func {signature}))"#);
        functions += &format!(r#"(func (export "{name}") {signature} (call {at} {argument}))"#);
    }
    format!("(module {imports} {functions})")
}
