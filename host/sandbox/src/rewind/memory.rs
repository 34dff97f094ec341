//! A linear memory that can be put back as it was.
//!
//! Its pages are made read-only. The first write to a page, by the guest or by the host on its behalf,
//! raises a signal, on which the page is listed and made writable. So rewinding copies back the few pages
//! in use, and needs no system call.
//!
//! When the host is the writer, it holds a `&mut` of the whole memory as the signal arrives. So the handler
//! neither reads nor writes the memory: what is copied back comes from another instance.

#![expect(unsafe_code, reason = "protecting and restoring a guest's memory")]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{io, ptr, slice};

use rustix::mm::{MprotectFlags, mprotect};
use wasmtime::Store;
use wasmtime::component::WasmList;
use wasmtime::unix::StoreExt;

/// How many different pages one instance may write in its life. With more, a fresh one is as quick.
const MAX_WRITTEN: usize = 2_048;
/// How many more all instances may write. Each can cost two of the process's 65,530 mappings.
static ALLOWANCE: AtomicUsize = AtomicUsize::new(16_384);
const WRITABLE: MprotectFlags = MprotectFlags::READ.union(MprotectFlags::WRITE);

/// Copying so few pages back costs less than the signals that tidying them leads to.
const FEW_PAGES: usize = 16;
/// What a write to a read-only page raises.
const WRITE_FAULT: libc::c_int = if cfg!(target_os = "macos") { libc::SIGBUS } else { libc::SIGSEGV };

/// Its fields are atomic so that the signal handler may change them.
struct Pages {
    /// The address of the memory, which never moves.
    start: usize,
    len: usize,
    page: usize,
    /// The offsets of the writable pages are the first `count` of these.
    written: Box<[AtomicUsize]>,
    count: AtomicUsize,
    /// Whether each page has been charged to the [`ALLOWANCE`], and how many have.
    is_charged: Box<[AtomicBool]>,
    charged_count: AtomicUsize,
    /// There were too many to list, so all are writable.
    lost: AtomicBool,
    /// The system refused a write that the guest was entitled to.
    refused: AtomicBool,
}

impl Pages {
    fn protect(&self, offset: usize, len: usize, flags: MprotectFlags) -> io::Result<()> {
        // SAFETY: callers stay within the memory, and every write to it happens under the signal handler.
        Ok(unsafe { mprotect(ptr::with_exposed_provenance_mut(self.start + offset), len, flags) }?)
    }

    /// Whether the limits leave room to list the page at `offset`.
    fn charge(&self, offset: usize) -> bool {
        let is_charged = &self.is_charged[offset / self.page];
        if !is_charged.load(Relaxed)
            && self.charged_count.load(Relaxed) < MAX_WRITTEN
            && ALLOWANCE.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
        {
            self.charged_count.fetch_add(1, Relaxed);
            is_charged.store(true, Relaxed);
        }
        is_charged.load(Relaxed)
    }

    /// Lets a write to `address` go ahead, if it is in the memory. This takes no lock and allocates nothing.
    fn open(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.start);
        if offset >= self.len {
            return false;
        }
        let (offset, count) = (offset - offset % self.page, self.count.load(Relaxed));
        if self.charge(offset) && self.protect(offset, self.page, WRITABLE).is_ok() {
            self.written[count].store(offset, Relaxed);
            self.count.store(count + 1, Relaxed);
            return true;
        }
        let opened = self.protect(0, self.len, WRITABLE).is_ok();
        self.lost.store(true, Relaxed);
        self.refused.store(!opened, Relaxed);
        opened
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        ALLOWANCE.fetch_add(*self.charged_count.get_mut(), Relaxed);
    }
}

/// A store that has one memory, and lists the pages of it that are written.
pub(super) struct TrackedMemory<T: 'static> {
    /// Only its guest, and host calls that the guest makes, may write to the memory.
    pub store: Store<T>,
    pages: Arc<Pages>,
}

impl<T> TrackedMemory<T> {
    /// The store's engine must have no pool, to which the memory would go back with its pages read-only.
    pub fn new(mut store: Store<T>, memory: &WasmList<u8>) -> io::Result<Self> {
        let (memory, page) = (memory.as_le_slice(&store), rustix::param::page_size());
        let pages = Arc::new(Pages {
            start: memory.as_ptr().expose_provenance(),
            len: memory.len(),
            page,
            written: (0..MAX_WRITTEN).map(|_| AtomicUsize::new(0)).collect(),
            count: 0.into(),
            is_charged: (0..memory.len() / page).map(|_| AtomicBool::new(false)).collect(),
            charged_count: 0.into(),
            lost: false.into(),
            refused: false.into(),
        });
        let listed = pages.clone();
        let handler = move |signal, info: *const libc::siginfo_t, _| {
            // SAFETY: the kernel fills in the address for this signal.
            signal == WRITE_FAULT && listed.open(unsafe { (*info).si_addr() }.addr())
        };
        // SAFETY: `open` is safe in a signal handler.
        unsafe { store.set_signal_handler(handler) };
        pages.protect(0, pages.len, MprotectFlags::READ)?;
        Ok(Self { store, pages })
    }

    pub fn was_refused(&self) -> bool {
        self.pages.refused.load(Relaxed)
    }

    /// Puts back `initial`, which is all that the memory held at first, and says whether it could. With `tidy`,
    /// the pages that had not changed become read-only again, so that one large judgement does not slow later ones.
    pub fn rewind(&mut self, initial: &[u8], tidy: bool) -> bool {
        let pages = &*self.pages;
        let mut count = pages.count.load(Relaxed);
        let tidy = tidy && count > FEW_PAGES;
        for place in (0..count).rev() {
            let offset = pages.written[place].load(Relaxed);
            let saved = &initial[offset..offset + pages.page];
            let address = ptr::with_exposed_provenance_mut(pages.start + offset);
            // SAFETY: a listed page is writable, and nothing else refers to the memory while this
            // method has the store to itself.
            let live = unsafe { slice::from_raw_parts_mut(address, pages.page) };
            if !(tidy && live == saved) {
                live.copy_from_slice(saved);
            } else if pages.protect(offset, pages.page, MprotectFlags::READ).is_ok() {
                count -= 1;
                pages.written[place].store(pages.written[count].load(Relaxed), Relaxed);
            }
        }
        pages.count.store(count, Relaxed);
        !pages.lost.load(Relaxed)
    }
}
