//! The limits of the analysis. Each is a count, so reaching one does not depend on the machine.

use crate::Opacity;

/// Of groups, loops, substitutions, functions and inner shells together.
pub const MAX_DEPTH: usize = 32;
/// The grammar tries each `case` item twice, so nested ones cost it exponential time.
pub const MAX_CASE_DEPTH: usize = 4;
pub const MAX_TEXT: usize = 4 << 20;
pub const MAX_WORDS: usize = 200_000;
pub const MAX_COMMANDS: usize = 10_000;
pub const MAX_VARIABLES: usize = 512;

/// What handling one word, path or command costs, besides its bytes.
const STEP: usize = 16;

/// The work that is left. It is in proportion to the input, so a short text cannot expand without end.
pub struct Budget(usize);

impl Budget {
    pub fn for_input(bytes: usize) -> Self {
        Self((400_000 + bytes.min(MAX_TEXT) * 64).min(MAX_TEXT * 8))
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Opacity> {
        self.0 = self.0.saturating_sub(STEP + bytes);
        within(self.0 > 0)
    }
}

pub fn within(limit_holds: bool) -> Result<(), Opacity> {
    if limit_holds { Ok(()) } else { Err(Opacity::Limit) }
}
