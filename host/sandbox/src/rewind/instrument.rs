//! Lays a component's state open to the host, if it is all in one memory and a few globals.

use wasm_encoder::{self as encoder, Encode, ExportKind, RawSection, ValType};
use wasmparser::types::TypesRef;
use wasmparser::{
    CanonicalFunction, Instance, Operator, Parser, Payload, TypeRef, ValidPayload, Validator, WasmFeatures,
};

use super::accessor::{self, Place, State};
use crate::limits::{MAX_INSTANCES, MAX_MEMORIES};

/// Compilers use one or two.
const MAX_GLOBALS: usize = 64;

/// The state that a module defines, by the names under which it now exports it.
type Exposed = Vec<(String, State)>;

/// None if the component is invalid, or can change a table, a segment or a resource of its own.
pub(crate) fn instrument(wasm: &[u8]) -> Option<Vec<u8>> {
    let (mut component, mut validator) =
        (encoder::Component::new(), Validator::new_with_features(WasmFeatures::all()));
    // The state of each module, and the module of each core instance.
    let (mut modules, mut instances) = (Vec::new(), Vec::new());
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload.ok()?;
        match (validator.payload(&payload).ok()?, &payload) {
            (ValidPayload::End(types), _) if depth == 1 => {
                accessor::append(
                    &mut component,
                    types.as_ref(),
                    &places(types.as_ref(), &modules, &instances)?,
                );
                return Some(component.finish());
            }
            (_, Payload::Version { .. }) => depth += 1,
            (_, Payload::End(_)) => depth -= 1,
            // The instances of a nested component are out of reach.
            (_, Payload::InstanceSection(_) | Payload::ComponentCanonicalSection(_)) if depth > 1 => {
                return None;
            }
            _ if depth > 1 => continue,
            (_, Payload::ModuleSection { unchecked_range, .. }) => {
                let (module, exposed) = expose(wasm.get(unchecked_range.clone())?)?;
                component.section(&encoder::ModuleSection(&module));
                modules.push(exposed);
                continue;
            }
            (_, Payload::InstanceSection(all)) => {
                for instance in all.clone() {
                    instances.push(match instance.ok()? {
                        Instance::Instantiate { module_index, .. } => Some(module_index as usize),
                        Instance::FromExports(_) => None,
                    });
                }
            }
            (_, Payload::ComponentCanonicalSection(all)) => {
                use CanonicalFunction::{Lift, Lower, ResourceDrop};
                let is_stateless = |it| matches!(it, Ok(Lift { .. } | Lower { .. } | ResourceDrop { .. }));
                all.clone().into_iter().all(is_stateless).then_some(())?;
            }
            _ => {}
        }
        if let Some((id, range)) = payload.as_section() {
            component.section(&RawSection { id, data: wasm.get(range)? });
        }
    }
    None
}

/// The same module, with an export for each memory and mutable global that it defines.
fn expose(wasm: &[u8]) -> Option<(encoder::Module, Exposed)> {
    let (mut module, mut exposed, mut unexported) = (encoder::Module::new(), Vec::new(), Vec::new());
    let (mut globals, mut memories) = (0, 0);
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload.ok()?;
        match &payload {
            Payload::ImportSection(imports) => {
                for import in imports.clone().into_imports() {
                    let ty = import.ok()?.ty;
                    globals += u32::from(matches!(ty, TypeRef::Global(_)));
                    memories += u32::from(matches!(ty, TypeRef::Memory(_)));
                }
            }
            Payload::MemorySection(all) => {
                let defined = memories..memories + all.count().min(MAX_MEMORIES);
                unexported.extend(defined.map(|index| (ExportKind::Memory, index, State::Memory)));
            }
            Payload::GlobalSection(all) => {
                for (index, global) in (globals..).zip(all.clone()) {
                    let ty = global.ok()?.ty;
                    if ty.mutable {
                        unexported.push((
                            ExportKind::Global,
                            index,
                            State::Global(integer(ty.content_type)?),
                        ));
                    }
                }
            }
            Payload::ExportSection(exports) => {
                let mut data = Vec::new();
                exports.count().checked_add(unexported.len() as u32)?.encode(&mut data);
                data.extend(wasm.get(exports.original_position()..exports.range().end)?);
                for (kind, index, state) in unexported.drain(..) {
                    let name = format!("sprag-{kind:?}-{index}");
                    name.encode(&mut data);
                    kind.encode(&mut data);
                    index.encode(&mut data);
                    exposed.push((name, state));
                }
                module.section(&RawSection { id: encoder::SectionId::Export.into(), data: &data });
                continue;
            }
            Payload::CodeSectionEntry(body) => {
                for operator in body.get_operators_reader().ok()? {
                    (!changes_table_or_segment(&operator.ok()?)).then_some(())?;
                }
            }
            _ => {}
        }
        if let Some((id, range)) = payload.as_section() {
            module.section(&RawSection { id, data: wasm.get(range)? });
        }
    }
    unexported.is_empty().then_some((module, exposed))
}

fn integer(ty: wasmparser::ValType) -> Option<ValType> {
    match ty {
        wasmparser::ValType::I32 => Some(ValType::I32),
        wasmparser::ValType::I64 => Some(ValType::I64),
        _ => None,
    }
}

/// These are all such instructions among the features that the engine has on.
fn changes_table_or_segment(operator: &Operator) -> bool {
    matches!(
        operator,
        Operator::TableSet { .. }
            | Operator::TableGrow { .. }
            | Operator::TableFill { .. }
            | Operator::TableCopy { .. }
            | Operator::TableInit { .. }
            | Operator::ElemDrop { .. }
            | Operator::DataDrop { .. }
    )
}

/// All the state of the component's instances.
fn places<'a>(
    counts: TypesRef,
    modules: &'a [Exposed],
    instances: &[Option<usize>],
) -> Option<Vec<Place<'a>>> {
    // A module that came by an import, an alias or an export would be numbered among ours.
    if counts.module_count() as usize != modules.len() || counts.core_instance_count() >= MAX_INSTANCES {
        return None;
    }
    let places: Vec<_> = (0..)
        .zip(instances)
        .filter_map(|(instance, module)| Some((instance, &modules[(*module)?])))
        .flat_map(|(instance, exposed)| exposed.iter().map(move |(name, state)| (instance, &**name, *state)))
        .take(MAX_GLOBALS + 2)
        .collect();
    let memories = places.iter().filter(|(.., state)| *state == State::Memory).count();
    (memories == 1 && places.len() <= MAX_GLOBALS + 1).then_some(places)
}
