//! The guest's allocator.
//!
//! Every judgement starts with an empty heap, and most allocate a few kilobytes. So the first allocations only
//! advance through a small arena, which takes few instructions and writes few pages. The rest go to the usual
//! allocator, which uses freed memory again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};

const BYTES: usize = 16 << 10;
const ALIGN: usize = 8;

#[repr(C, align(8))]
struct Arena {
    bytes: UnsafeCell<[u8; BYTES]>,
    /// A multiple of [`ALIGN`].
    used: Cell<usize>,
    /// Whether what the host hands over may go into the arena.
    is_receiving: Cell<bool>,
}

// SAFETY: a guest has one thread.
unsafe impl Sync for Arena {}

#[global_allocator]
static ARENA: Arena =
    Arena { bytes: UnsafeCell::new([0; BYTES]), used: Cell::new(0), is_receiving: Cell::new(false) };

/// Makes a call to the host whose result only Rust code will free.
pub fn receive<T>(call: impl FnOnce() -> T) -> T {
    ARENA.is_receiving.set(true);
    let result = call();
    ARENA.is_receiving.set(false);
    result
}

/// The host calls this for room for each string or list that it hands over. The C library gives those that it asked
/// for, such as a file's content, to its own `free`, so they must not come from the arena.
#[unsafe(no_mangle)]
unsafe extern "C" fn cabi_realloc(block: *mut u8, old_size: usize, align: usize, size: usize) -> *mut u8 {
    // SAFETY: the canonical ABI passes a valid alignment, and either no block or one that came from here.
    let block = unsafe {
        let layout = |size| Layout::from_size_align_unchecked(size, align);
        match (old_size, size) {
            (0, 0) => std::ptr::without_provenance_mut(align),
            (0, _) if ARENA.is_receiving.get() => ARENA.alloc(layout(size)),
            (0, _) => System.alloc(layout(size)),
            _ => ARENA.realloc(block, layout(old_size), size),
        }
    };
    if block.is_null() { std::process::abort() } else { block }
}

// SAFETY: the blocks of the arena lie below `used` and apart, and only the last is ever given back.
unsafe impl GlobalAlloc for Arena {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (used, size) = (self.used.get(), layout.size().next_multiple_of(ALIGN));
        if layout.align() > ALIGN || size > BYTES - used {
            // SAFETY: the caller's promises are passed on.
            return unsafe { System.alloc(layout) };
        }
        self.used.set(used + size);
        self.bytes.get().cast::<u8>().wrapping_add(used)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let start = block.addr().wrapping_sub(self.bytes.get().addr());
        if start >= BYTES {
            // SAFETY: a block outside the arena came from `System`.
            unsafe { System.dealloc(block, layout) }
        } else if start + layout.size().next_multiple_of(ALIGN) == self.used.get() {
            self.used.set(start);
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: a block outside the arena came from `System`, and the caller promises that `size` is valid.
        unsafe {
            if block.addr().wrapping_sub(self.bytes.get().addr()) >= BYTES {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
            }
            moved
        }
    }
}
