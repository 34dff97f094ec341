//! Joins the libraries into one module. Functions that nothing can reach are left out, and the
//! globals that held the libraries' addresses become constants.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::{self as encoder, Encode, Instruction};
use wasmparser::{
    BlockType, ConstExpr, DataKind, ElementItems, ElementKind, FuncType, Operator, TypeRef, ValType,
};

use super::graph::{Graph, Item, Kind, Module, Symbol};

/// The module name of every import.
pub const IMPORTS: &str = "outside";

/// An object starts with its reference count. A 32-bit CPython 3.14 never changes a count as high as this, so
/// using the object does not write to its page, which then needs neither copying nor putting back.
const IMMORTAL: u32 = 5 << 28;

pub struct Merged {
    pub module: Vec<u8>,
    /// The component's items that it imports, each under its [`Item::name`].
    pub imports: Vec<Item>,
}

/// Numbers things in the order in which they are first met.
struct Numbered<T> {
    all: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self { all: Vec::new(), numbers: HashMap::new() }
    }

    fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.all.push(value.clone());
            self.all.len() as u32 - 1
        })
    }
}

/// A function's code, with the instructions that must change.
struct Body<'a> {
    signature: u32,
    bytes: &'a [u8],
    patches: Vec<(Range<usize>, Patch)>,
}

enum Patch {
    Replace(Instruction<'static>),
    /// Whether this is a constant is known only once all code has been read.
    ReadGlobal(Symbol),
}

struct Merger<'a> {
    graph: &'a Graph<'a>,
    types: Numbered<&'a FuncType>,
    functions: Numbered<Symbol>,
    /// The globals that reachable code writes.
    variables: Numbered<Symbol>,
}

pub fn merge<'a>(graph: &'a Graph<'a>, immortal: &[u32]) -> Result<Merged> {
    let mut merger =
        Merger { graph, types: Numbered::new(), functions: Numbered::new(), variables: Numbered::new() };
    let (imports, imported) = merger.imports()?;
    let exports = merger.exports()?;
    let (tables, elements) = merger.table()?;
    let (memories, data) = merger.memory(immortal)?;
    let mut bodies = Vec::new();
    while let Some(&function) = merger.functions.all.get(imported.len() + bodies.len()) {
        bodies.push(merger.read(function)?);
    }
    let (mut signatures, mut code) = (encoder::FunctionSection::new(), encoder::CodeSection::new());
    for body in &bodies {
        signatures.function(body.signature);
        code.raw(&merger.patched(body)?);
    }
    let mut module = encoder::Module::new();
    module
        .section(&merger.types()?)
        .section(&imports)
        .section(&signatures)
        .section(&tables)
        .section(&memories);
    module.section(&merger.globals()?).section(&exports).section(&elements).section(&code).section(&data);
    Ok(Merged { module: module.finish(), imports: imported })
}

impl<'a> Merger<'a> {
    fn imports(&mut self) -> Result<(encoder::ImportSection, Vec<Item>)> {
        let (mut section, mut items) = (encoder::ImportSection::new(), Vec::new());
        for (library, module) in self.graph.libraries() {
            for (index, import) in (0..).zip(module.imports.get(&Kind::Function).into_iter().flatten()) {
                if let symbol @ Symbol::Outside(item) =
                    self.graph.resolve_in(library, Item::function(index))?
                    && let TypeRef::Func(signature) = import.ty
                    && self.functions.number(symbol) as usize == items.len()
                {
                    let signature = encoder::EntityType::Function(self.signature(module, signature));
                    section.import(IMPORTS, &item.name(), signature);
                    items.push(item);
                }
            }
        }
        Ok((section, items))
    }

    fn exports(&mut self) -> Result<encoder::ExportSection> {
        let (mut section, mut seen) = (encoder::ExportSection::new(), HashSet::new());
        for &item in self.graph.used_outside.iter().filter(|&&item| seen.insert(item)) {
            let symbol = self.graph.resolve(item)?;
            let index = match item.kind {
                _ if symbol == Symbol::Outside(item) => continue,
                Kind::Function => self.functions.number(symbol),
                Kind::Memory => 0,
                other => bail!("unexpected use of a library's {other:?}"),
            };
            section.export(&item.name(), item.kind.into(), index);
        }
        Ok(section)
    }

    fn table(&mut self) -> Result<(encoder::TableSection, encoder::ElementSection)> {
        let graph = self.graph;
        let table = only(graph.libraries().flat_map(|(_, module)| &module.tables))?;
        let (mut tables, mut elements) = (encoder::TableSection::new(), encoder::ElementSection::new());
        tables.table(encoder::TableType {
            element_type: encoder::RefType::FUNCREF,
            table64: false,
            minimum: table.initial,
            maximum: Some(table.initial),
            shared: false,
        });
        for (library, module) in graph.libraries() {
            for element in &module.elements {
                let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(functions)) =
                    (&element.kind, &element.items)
                else {
                    bail!("unexpected kind of table segment");
                };
                let functions = functions.clone().into_iter().map(|index| self.function(library, index?));
                let functions = encoder::Elements::Functions(functions.collect::<Result<_>>()?);
                elements.active(
                    None,
                    &encoder::ConstExpr::i32_const(self.evaluate(library, offset_expr)?),
                    functions,
                );
            }
        }
        Ok((tables, elements))
    }

    /// The snapshot as one segment, which Wasmtime always maps copy-on-write.
    fn memory(&self, immortal: &[u32]) -> Result<(encoder::MemorySection, encoder::DataSection)> {
        let memory = only(self.graph.libraries().flat_map(|(_, module)| &module.memories))?;
        let (mut image, mut lowest) = (Vec::new(), usize::MAX);
        for (library, module) in self.graph.libraries() {
            for segment in &module.data {
                let DataKind::Active { offset_expr, .. } = &segment.kind else {
                    bail!("unexpected passive data")
                };
                let start = usize::try_from(self.evaluate(library, offset_expr)?)?;
                image.resize(image.len().max(start + segment.data.len()), 0);
                image[start..][..segment.data.len()].copy_from_slice(segment.data);
                lowest = lowest.min(start);
            }
        }
        for &address in immortal {
            let count = image.get_mut(address as usize..).and_then(|rest| rest.first_chunk_mut());
            *count.context("an object lies outside the memory")? = IMMORTAL.to_le_bytes();
        }
        let (mut memories, mut data) = (encoder::MemorySection::new(), encoder::DataSection::new());
        memories.memory(encoder::MemoryType {
            minimum: memory.initial,
            maximum: memory.maximum,
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        data.active(0, &encoder::ConstExpr::i32_const(lowest.try_into()?), image.into_iter().skip(lowest));
        Ok((memories, data))
    }

    fn types(&self) -> Result<encoder::TypeSection> {
        let mut section = encoder::TypeSection::new();
        for ty in &self.types.all {
            section.ty().function(value_types(ty.params())?, value_types(ty.results())?);
        }
        Ok(section)
    }

    fn globals(&self) -> Result<encoder::GlobalSection> {
        let mut section = encoder::GlobalSection::new();
        let ty = encoder::GlobalType { val_type: encoder::ValType::I32, mutable: true, shared: false };
        for &global in &self.variables.all {
            section.global(ty, &encoder::ConstExpr::i32_const(self.initial_value(global)?));
        }
        Ok(section)
    }

    fn read(&mut self, function: Symbol) -> Result<Body<'a>> {
        use Patch::{ReadGlobal, Replace};
        let (library, module, position) = self.definition(function)?;
        let body = &module.bodies[position];
        let (mut operators, mut patches) = (body.get_operators_reader()?, Vec::new());
        let at = |offset: usize| offset - body.range().start;
        while !operators.eof() {
            let (operator, start) = operators.read_with_offset()?;
            let patch = match operator {
                Operator::Call { function_index } => {
                    Replace(Instruction::Call(self.function(library, function_index)?))
                }
                Operator::CallIndirect { type_index, .. } => Replace(Instruction::CallIndirect {
                    type_index: self.signature(module, type_index),
                    table_index: 0,
                }),
                Operator::GlobalGet { global_index } => ReadGlobal(self.global(library, global_index)?),
                Operator::GlobalSet { global_index } => Replace(Instruction::GlobalSet(
                    self.variables.number(self.global(library, global_index)?),
                )),
                // Nothing else that the libraries use holds an index that changes.
                Operator::Block { blockty: BlockType::FuncType(_) }
                | Operator::Loop { blockty: BlockType::FuncType(_) }
                | Operator::If { blockty: BlockType::FuncType(_) }
                | Operator::ReturnCall { .. }
                | Operator::ReturnCallIndirect { .. }
                | Operator::RefFunc { .. }
                | Operator::MemoryInit { .. }
                | Operator::TableInit { .. }
                | Operator::TableGrow { .. } => bail!("unexpected {operator:?}"),
                _ => continue,
            };
            patches.push((at(start)..at(operators.original_position()), patch));
        }
        Ok(Body {
            signature: self.signature(module, module.signatures[position]),
            bytes: body.as_bytes(),
            patches,
        })
    }

    fn patched(&self, body: &Body) -> Result<Vec<u8>> {
        let (mut code, mut copied) = (Vec::new(), 0);
        for (range, patch) in &body.patches {
            code.extend(&body.bytes[copied..range.start]);
            match patch {
                Patch::Replace(instruction) => instruction.encode(&mut code),
                Patch::ReadGlobal(global) => match self.variables.numbers.get(global) {
                    Some(&index) => Instruction::GlobalGet(index).encode(&mut code),
                    None => Instruction::I32Const(self.initial_value(*global)?).encode(&mut code),
                },
            }
            copied = range.end;
        }
        code.extend(&body.bytes[copied..]);
        Ok(code)
    }

    fn signature(&mut self, module: &'a Module, index: u32) -> u32 {
        self.types.number(&module.types[index as usize])
    }

    fn function(&mut self, library: u32, index: u32) -> Result<u32> {
        Ok(self.functions.number(self.graph.resolve_in(library, Item::function(index))?))
    }

    fn global(&self, library: u32, index: u32) -> Result<Symbol> {
        self.graph.resolve_in(library, Item { kind: Kind::Global, index })
    }

    fn definition(&self, symbol: Symbol) -> Result<(u32, &'a Module<'a>, usize)> {
        let Symbol::Defined { library, position } = symbol else { bail!("no library defines {symbol:?}") };
        Ok((library, self.graph.library(library).context("not a library")?, position))
    }

    fn initial_value(&self, global: Symbol) -> Result<i32> {
        let (library, module, position) = self.definition(global)?;
        self.evaluate(library, &module.globals[position].init_expr)
    }

    fn evaluate(&self, library: u32, expression: &ConstExpr) -> Result<i32> {
        let mut sum = 0_i32;
        for operator in expression.get_operators_reader() {
            sum = sum.wrapping_add(match operator? {
                Operator::I32Const { value } => value,
                Operator::GlobalGet { global_index } => {
                    self.initial_value(self.global(library, global_index)?)?
                }
                Operator::I32Add | Operator::End => 0,
                other => bail!("unexpected {other:?} in a constant"),
            });
        }
        Ok(sum)
    }
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Result<T> {
    let first = all.next();
    ensure!(all.next().is_none(), "the libraries have several memories or tables");
    first.context("the libraries have no memory or no table")
}

fn value_types(types: &[ValType]) -> Result<Vec<encoder::ValType>> {
    let convert = |ty: &ValType| match ty {
        ValType::I32 => Ok(encoder::ValType::I32),
        ValType::I64 => Ok(encoder::ValType::I64),
        ValType::F32 => Ok(encoder::ValType::F32),
        ValType::F64 => Ok(encoder::ValType::F64),
        other => bail!("unexpected {other:?}"),
    };
    types.iter().map(convert).collect()
}
