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
}

// SAFETY: a guest has one thread.
unsafe impl Sync for Arena {}

#[global_allocator]
static ARENA: Arena = Arena { bytes: UnsafeCell::new([0; BYTES]), used: Cell::new(0) };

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
