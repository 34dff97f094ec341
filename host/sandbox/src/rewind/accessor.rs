//! The core module that is added to a component, to reach the state of its other modules.

use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, CodeSection, Component, ComponentAliasSection,
    ComponentExportKind, ComponentExportSection, ComponentTypeSection, ComponentValType, ConstExpr,
    ExportKind, ExportSection, Function, FunctionSection, GlobalSection, GlobalType, ImportSection,
    InstanceSection, MemArg, MemoryType, Module, ModuleArg, ModuleSection, PrimitiveValType, TypeSection,
    ValType,
};
use wasmparser::types::TypesRef;

/// An added export, `func(restore: bool)`. It saves every mutable global, or restores what it saved.
pub(crate) const GLOBALS: &str = "sprag-globals";
/// The other added export, `func() -> list<u8>`. The list is the whole memory.
pub(crate) const MEMORY: &str = "sprag-memory";
const AFTER_MEMORY: &str = "after";

/// Something that a core instance can change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Global(ValType),
    Memory,
}

/// A core instance's index, and the name under which it exports a piece of its state.
pub(super) type Place<'a> = (u32, &'a str, State);

/// `counts` are those of the component so far. `places` are in the order of their instances, and one is a memory.
pub(super) fn append(component: &mut Component, counts: TypesRef, places: &[Place]) {
    let mut owners: Vec<_> = places.iter().map(|&(instance, ..)| instance).collect();
    owners.dedup();
    let given = owners.into_iter().map(|instance| (instance.to_string(), ModuleArg::Instance(instance)));
    let (mut aliases, instance) = (ComponentAliasSection::new(), counts.core_instance_count());
    for name in [GLOBALS, MEMORY, AFTER_MEMORY] {
        aliases.alias(Alias::CoreInstanceExport { instance, kind: ExportKind::Func, name });
    }
    for &(instance, name, _) in places.iter().filter(|(.., state)| *state == State::Memory) {
        aliases.alias(Alias::CoreInstanceExport { instance, kind: ExportKind::Memory, name });
    }

    let (core, ty, lifted) =
        (counts.function_count(), counts.component_type_count(), counts.component_function_count());
    let mut types = ComponentTypeSection::new();
    types.function().params([("restore", PrimitiveValType::Bool)]).result(None);
    types.defined_type().list(PrimitiveValType::U8);
    types.function().params::<_, ComponentValType>([]).result(Some(ComponentValType::Type(ty + 1)));
    let options = [CanonicalOption::Memory(counts.memory_count()), CanonicalOption::PostReturn(core + 2)];
    let mut exports = ComponentExportSection::new();
    exports.export(GLOBALS, ComponentExportKind::Func, lifted, None);
    exports.export(MEMORY, ComponentExportKind::Func, lifted + 1, None);
    component
        .section(&ModuleSection(&module(places)))
        .section(InstanceSection::new().instantiate(counts.module_count(), given))
        .section(&aliases)
        .section(&types)
        .section(CanonicalFunctionSection::new().lift(core, ty, []).lift(core + 1, ty + 2, options))
        .section(&exports);
}

fn module(places: &[Place]) -> Module {
    let variable = |val_type| GlobalType { val_type, mutable: true, shared: false };
    let memory =
        MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    // It has a copy of each global that it imports, and then one of the memory's first eight bytes.
    let (mut imports, mut copies) = (ImportSection::new(), GlobalSection::new());
    for &(instance, name, state) in places {
        let State::Global(ty) = state else {
            imports.import(&instance.to_string(), name, memory);
            continue;
        };
        imports.import(&instance.to_string(), name, variable(ty));
        let zero = if ty == ValType::I64 { ConstExpr::i64_const(0) } else { ConstExpr::i32_const(0) };
        copies.global(variable(ty), &zero);
    }
    let imported = copies.len();
    copies.global(variable(ValType::I64), &ConstExpr::i64_const(0));

    let [mut globals, mut locate, mut after] = [(); 3].map(|()| Function::new([]));
    for (global, copy) in (0..imported).zip(imported..) {
        globals.instructions().global_get(copy).global_get(global).local_get(0).select().global_set(copy);
        globals.instructions().global_get(copy).global_set(global);
    }
    // A list is returned as its address and length, and these must lie in the memory for a moment.
    let (first_bytes, word) = (2 * imported, MemArg { offset: 0, align: 3, memory_index: 0 });
    locate.instructions().i32_const(0).i64_load(word).global_set(first_bytes);
    locate.instructions().i32_const(0).memory_size(0).i64_extend_i32_u().i64_const(32 + 16).i64_shl();
    locate.instructions().i64_store(word).i32_const(0);
    after.instructions().i32_const(0).global_get(first_bytes).i64_store(word);

    let (mut types, mut functions) = (TypeSection::new(), FunctionSection::new());
    let (mut exports, mut code) = (ExportSection::new(), CodeSection::new());
    types.ty().function([ValType::I32], []);
    types.ty().function([], [ValType::I32]);
    for (name, ty, mut body) in [(GLOBALS, 0, globals), (MEMORY, 1, locate), (AFTER_MEMORY, 0, after)] {
        exports.export(name, ExportKind::Func, functions.len());
        functions.function(ty);
        body.instructions().end();
        code.function(&body);
    }
    let mut module = Module::new();
    module.section(&types).section(&imports).section(&functions).section(&copies);
    module.section(&exports).section(&code);
    module
}
