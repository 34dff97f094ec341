//! Links componentize-py's output statically.
//!
//! That output is a dozen shared libraries around one memory and one function table. Wasmtime fills a
//! table lazily only if the module that defines it also fills it, so as built, every instance spends
//! most of its life writing 5,000 table entries. This pass merges the libraries into one core module,
//! which behaves the same and starts in microseconds. It is given only the pinned tool's output, and
//! refuses whatever it does not know.

mod graph;
mod merge;

use std::collections::HashMap;

use anyhow::{Result, bail};
use wasm_encoder as encoder;
use wasmparser::{CanonicalFunction, CanonicalOption, Instance};

use self::graph::{Graph, Item, Kind, Origin, Step};

/// The Python objects at the addresses `immortal` are made immortal.
pub fn link(component: &[u8], immortal: &[u32]) -> Result<Vec<u8>> {
    let graph = Graph::parse(component)?;
    let mut writer = Writer {
        graph: &graph,
        immortal,
        out: encoder::Component::new(),
        counts: HashMap::new(),
        items: HashMap::new(),
        instances: HashMap::new(),
        merged: None,
    };
    for step in &graph.steps {
        match step {
            Step::Keep { id, data } => _ = writer.out.section(&encoder::RawSection { id: *id, data }),
            Step::Instantiate(index) => _ = writer.instance(*index)?,
            Step::Lift(function) => writer.canonical(function)?,
        }
    }
    Ok(writer.out.finish())
}

/// The core index spaces of a component.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Space {
    Module,
    Instance,
    Item(Kind),
}

/// Writes each core definition when it is first needed, so those that only joined libraries vanish.
struct Writer<'a> {
    graph: &'a Graph<'a>,
    immortal: &'a [u32],
    out: encoder::Component,
    counts: HashMap<Space, u32>,
    /// New indices, by old.
    items: HashMap<Item, u32>,
    instances: HashMap<u32, u32>,
    merged: Option<u32>,
}

impl Writer<'_> {
    fn next(&mut self, space: Space) -> u32 {
        let count = self.counts.entry(space).or_default();
        std::mem::replace(count, *count + 1)
    }

    fn item(&mut self, item: Item) -> Result<u32> {
        if let Some(&index) = self.items.get(&item) {
            return Ok(index);
        }
        let kind = item.kind.into();
        match self.graph.origin(item)? {
            Origin::Canonical(function) => self.canonical(function)?,
            &Origin::Export { instance, name } => {
                let (instance, name) = match self.graph.library(instance) {
                    Some(_) => (self.merged()?, &*item.name()),
                    None => (self.instance(instance)?, name),
                };
                let alias = encoder::Alias::CoreInstanceExport { instance, kind, name };
                self.out.section(encoder::ComponentAliasSection::new().alias(alias));
            }
        }
        let index = self.next(Space::Item(item.kind));
        self.items.insert(item, index);
        Ok(index)
    }

    fn canonical(&mut self, function: &CanonicalFunction) -> Result<()> {
        let mut section = encoder::CanonicalFunctionSection::new();
        match function {
            CanonicalFunction::Lift { core_func_index, type_index, options } => section.lift(
                self.item(Item::function(*core_func_index))?,
                *type_index,
                self.options(options)?,
            ),
            CanonicalFunction::Lower { func_index, options } => {
                section.lower(*func_index, self.options(options)?)
            }
            CanonicalFunction::ResourceDrop { resource } => section.resource_drop(*resource),
            other => bail!("unexpected {other:?}"),
        };
        self.out.section(&section);
        Ok(())
    }

    fn options(&mut self, options: &[CanonicalOption]) -> Result<Vec<encoder::CanonicalOption>> {
        use encoder::CanonicalOption as New;
        let renumber = |&option| {
            Ok(match option {
                CanonicalOption::UTF8 => New::UTF8,
                CanonicalOption::Memory(index) => New::Memory(self.item(Item::memory(index))?),
                CanonicalOption::Realloc(index) => New::Realloc(self.item(Item::function(index))?),
                CanonicalOption::PostReturn(index) => New::PostReturn(self.item(Item::function(index))?),
                other => bail!("unexpected {other:?}"),
            })
        };
        options.iter().map(renumber).collect()
    }

    /// An instance that is not a library.
    fn instance(&mut self, old: u32) -> Result<u32> {
        if let Some(&index) = self.instances.get(&old) {
            return Ok(index);
        }
        let graph = self.graph;
        let index = match &graph.instances[old as usize] {
            Instance::Instantiate { module_index, args } => {
                let args = args.iter().map(|arg| Ok((arg.name, self.instance(arg.index)?)));
                let args = args.collect::<Result<_>>()?;
                self.instantiate(graph.modules[*module_index as usize].bytes, args)
            }
            Instance::FromExports(exports) => {
                self.bundle(exports.iter().map(|export| (export.name.to_owned(), Item::exported(export))))?
            }
        };
        self.instances.insert(old, index);
        Ok(index)
    }

    fn merged(&mut self) -> Result<u32> {
        if let Some(index) = self.merged {
            return Ok(index);
        }
        let merged = merge::merge(self.graph, self.immortal)?;
        let imports = self.bundle(merged.imports.iter().map(|&item| (item.name(), item)))?;
        let index = self.instantiate(&merged.module, vec![(merge::IMPORTS, imports)]);
        Ok(*self.merged.insert(index))
    }

    fn bundle(&mut self, items: impl Iterator<Item = (String, Item)>) -> Result<u32> {
        let items = items.map(|(name, item)| Ok((name, item.kind.into(), self.item(item)?)));
        let items = items.collect::<Result<Vec<_>>>()?;
        self.out.section(encoder::InstanceSection::new().export_items(items));
        Ok(self.next(Space::Instance))
    }

    fn instantiate(&mut self, data: &[u8], args: Vec<(&str, u32)>) -> u32 {
        self.out.section(&encoder::RawSection { id: encoder::ComponentSectionId::CoreModule.into(), data });
        let module = self.next(Space::Module);
        let args = args.into_iter().map(|(name, index)| (name, encoder::ModuleArg::Instance(index)));
        self.out.section(encoder::InstanceSection::new().instantiate(module, args));
        self.next(Space::Instance)
    }
}
