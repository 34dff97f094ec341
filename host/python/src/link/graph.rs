//! The core modules of a component, and how their imports are wired.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::{ComponentExportKind, ComponentSectionId, Encode, ExportKind};
use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentAlias, Data, Element, Export, ExternalKind, FuncType,
    FunctionBody, Global, Import, Instance, MemoryType, Parser, Payload, TableType, TypeRef,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Function,
    Table,
    Memory,
    Global,
    Tag,
}

impl From<ExternalKind> for Kind {
    fn from(kind: ExternalKind) -> Self {
        match kind {
            ExternalKind::Func | ExternalKind::FuncExact => Self::Function,
            ExternalKind::Table => Self::Table,
            ExternalKind::Memory => Self::Memory,
            ExternalKind::Global => Self::Global,
            ExternalKind::Tag => Self::Tag,
        }
    }
}

impl From<Kind> for ExportKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Function => Self::Func,
            Kind::Table => Self::Table,
            Kind::Memory => Self::Memory,
            Kind::Global => Self::Global,
            Kind::Tag => Self::Tag,
        }
    }
}

/// An entry in a core index space, of the component or of one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub kind: Kind,
    pub index: u32,
}

impl Item {
    pub fn function(index: u32) -> Self {
        Self { kind: Kind::Function, index }
    }

    pub fn memory(index: u32) -> Self {
        Self { kind: Kind::Memory, index }
    }

    pub fn exported(export: &Export) -> Self {
        Self { kind: export.kind.into(), index: export.index }
    }

    /// What the merged module calls it, as an import or an export.
    pub fn name(self) -> String {
        format!("{:?}{}", self.kind, self.index)
    }
}

pub enum Origin<'a> {
    Export { instance: u32, name: &'a str },
    Canonical(CanonicalFunction),
}

/// What a name stands for, once every import has been followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// The function or global at `position` among those that a library defines.
    Defined { library: u32, position: usize },
    /// An item of the component that no library defines.
    Outside(Item),
}

/// What the linked component must still do, in order.
pub enum Step {
    Keep { id: u8, data: Vec<u8> },
    Instantiate(u32),
    Lift(CanonicalFunction),
}

#[derive(Default)]
pub struct Module<'a> {
    pub bytes: &'a [u8],
    pub types: Vec<FuncType>,
    pub imports: HashMap<Kind, Vec<Import<'a>>>,
    pub signatures: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub globals: Vec<Global<'a>>,
    pub memories: Vec<MemoryType>,
    pub tables: Vec<TableType>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    exports: HashMap<&'a str, Item>,
}

impl<'a> Module<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Self { bytes, ..Self::default() };
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(types) => {
                    module.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?;
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let import = import?;
                        let kind = match import.ty {
                            TypeRef::Func(_) => Kind::Function,
                            TypeRef::Table(_) => Kind::Table,
                            TypeRef::Memory(_) => Kind::Memory,
                            TypeRef::Global(_) => Kind::Global,
                            other => bail!("unexpected {other:?}"),
                        };
                        module.imports.entry(kind).or_default().push(import);
                    }
                }
                Payload::FunctionSection(all) => module.signatures = collect(all)?,
                Payload::GlobalSection(all) => module.globals = collect(all)?,
                Payload::MemorySection(all) => module.memories = collect(all)?,
                Payload::TableSection(all) => module.tables = collect(all)?.iter().map(|it| it.ty).collect(),
                Payload::ElementSection(all) => module.elements = collect(all)?,
                Payload::DataSection(all) => module.data = collect(all)?,
                Payload::ExportSection(all) => {
                    module.exports = collect(all)?.iter().map(|it| (it.name, Item::exported(it))).collect();
                }
                Payload::CodeSectionEntry(body) => module.bodies.push(body),
                Payload::StartSection { .. } | Payload::TagSection(_) => bail!("unexpected start or tags"),
                _ => {}
            }
        }
        Ok(module)
    }
}

fn collect<T>(all: impl IntoIterator<Item = wasmparser::Result<T>>) -> Result<Vec<T>> {
    Ok(all.into_iter().collect::<Result<_, _>>()?)
}

#[derive(Default)]
pub struct Graph<'a> {
    pub modules: Vec<Module<'a>>,
    pub instances: Vec<Instance<'a>>,
    pub steps: Vec<Step>,
    origins: HashMap<Kind, Vec<Origin<'a>>>,
    /// The items that something other than a library uses.
    pub used_outside: Vec<Item>,
}

impl<'a> Graph<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (mut graph, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                Payload::ModuleSection { unchecked_range, .. } => {
                    graph.modules.push(Module::parse(&bytes[unchecked_range])?);
                }
                Payload::InstanceSection(all) => collect(all)?.into_iter().for_each(|it| graph.instance(it)),
                Payload::ComponentAliasSection(all) => {
                    collect(all)?.into_iter().try_for_each(|alias| graph.alias(alias))?;
                }
                Payload::ComponentCanonicalSection(all) => {
                    collect(all)?.into_iter().for_each(|function| graph.canonical(function));
                }
                Payload::CustomSection(_) => {}
                other => {
                    let (id, range) = other.as_section().context("unexpected payload")?;
                    graph.steps.push(Step::Keep { id, data: bytes[range].to_vec() });
                }
            }
        }
        Ok(graph)
    }

    fn instance(&mut self, instance: Instance<'a>) {
        let index = self.instances.len() as u32;
        self.instances.push(instance);
        if let (Some(Instance::Instantiate { args, .. }), None) = (self.instances.last(), self.library(index))
        {
            self.steps.push(Step::Instantiate(index));
            for arg in args {
                if let Instance::FromExports(exports) = &self.instances[arg.index as usize] {
                    self.used_outside.extend(exports.iter().map(Item::exported));
                }
            }
        }
    }

    fn alias(&mut self, alias: ComponentAlias<'a>) -> Result<()> {
        use wasmparser::ComponentExternalKind::{Func, Type};
        match alias {
            ComponentAlias::CoreInstanceExport { kind, instance_index: instance, name } => {
                self.origins.entry(kind.into()).or_default().push(Origin::Export { instance, name });
            }
            ComponentAlias::InstanceExport { kind: kind @ (Func | Type), instance_index: instance, name } => {
                let kind = if kind == Func { ComponentExportKind::Func } else { ComponentExportKind::Type };
                let mut data = Vec::new();
                [wasm_encoder::Alias::InstanceExport { instance, kind, name }].encode(&mut data);
                self.steps.push(Step::Keep { id: ComponentSectionId::Alias.into(), data });
            }
            other => bail!("unexpected {other:?}"),
        }
        Ok(())
    }

    fn canonical(&mut self, function: CanonicalFunction) {
        if let CanonicalFunction::Lift { options, .. } | CanonicalFunction::Lower { options, .. } = &function
        {
            self.used_outside.extend(options.iter().filter_map(|&option| match option {
                CanonicalOption::Memory(index) => Some(Item::memory(index)),
                CanonicalOption::Realloc(at) | CanonicalOption::PostReturn(at) => Some(Item::function(at)),
                _ => None,
            }));
        }
        if let CanonicalFunction::Lift { core_func_index, .. } = function {
            self.used_outside.push(Item::function(core_func_index));
            self.steps.push(Step::Lift(function));
        } else {
            self.origins.entry(Kind::Function).or_default().push(Origin::Canonical(function));
        }
    }

    pub fn origin(&self, item: Item) -> Result<&Origin<'a>> {
        self.origins.get(&item.kind).and_then(|all| all.get(item.index as usize)).context("unknown item")
    }

    /// The module behind an instance, if it is one of those that share the memory.
    pub fn library(&self, instance: u32) -> Option<&Module<'a>> {
        let Instance::Instantiate { module_index, .. } = self.instances.get(instance as usize)? else {
            return None;
        };
        let module = self.modules.get(*module_index as usize)?;
        (!module.memories.is_empty() || module.imports.contains_key(&Kind::Memory)).then_some(module)
    }

    pub fn libraries(&self) -> impl Iterator<Item = (u32, &Module<'a>)> {
        (0..self.instances.len() as u32).filter_map(|index| Some((index, self.library(index)?)))
    }

    /// Follows an item of the component.
    pub fn resolve(&self, item: Item) -> Result<Symbol> {
        match *self.origin(item)? {
            Origin::Export { instance, name } if self.library(instance).is_some() => {
                self.export(instance, name)
            }
            _ => Ok(Symbol::Outside(item)),
        }
    }

    /// Follows an item of a library.
    pub fn resolve_in(&self, library: u32, item: Item) -> Result<Symbol> {
        let module = self.library(library).context("not a library")?;
        let imports = module.imports.get(&item.kind).map_or(&[][..], Vec::as_slice);
        let Some(import) = imports.get(item.index as usize) else {
            return Ok(Symbol::Defined { library, position: item.index as usize - imports.len() });
        };
        let Instance::Instantiate { args, .. } = &self.instances[library as usize] else { unreachable!() };
        let from = args.iter().find(|arg| arg.name == import.module).context("unwired import")?;
        self.export(from.index, import.name)
    }

    fn export(&self, instance: u32, name: &str) -> Result<Symbol> {
        let missing = || format!("no export `{name}`");
        if let Instance::FromExports(exports) = &self.instances[instance as usize] {
            let export = exports.iter().find(|export| export.name == name).with_context(missing)?;
            return self.resolve(Item::exported(export));
        }
        let module = self.library(instance);
        ensure!(module.is_some(), "a library imports `{name}` straight from a module that is not one");
        self.resolve_in(instance, *module.and_then(|it| it.exports.get(name)).with_context(missing)?)
    }
}
