//! Brings a store of an older format up to date, when it is first opened.
//!
//! A change to `schema.sql` or to the meaning of a column adds a step here, which raises the format.
//! A step never rewrites a log entry, a generation or a blob, since hashes and signatures cover their
//! bytes: their types grow by optional fields instead. `tests/fixtures/formats` holds a store and a bundle of
//! each released format, which every later version must open; the script `write` there makes them.

use rusqlite::Connection;

use crate::{Error, Result, Store};

pub(crate) type Step = fn(&Connection) -> rusqlite::Result<()>;

/// The first leads from format 1 to format 2.
pub(crate) const STEPS: &[Step] = &[crate::outline::add_outlines];

/// The store format that this release writes.
pub const FORMAT: u32 = format_after(STEPS);

const fn format_after(steps: &[Step]) -> u32 {
    steps.len() as u32 + 1
}

impl Store {
    /// Takes all the steps that are due, or none of them.
    pub(crate) fn migrate(&self, steps: &[Step]) -> Result<()> {
        let due = || match self.format()? {
            0 => Err(Error::Missing(self.folder().to_owned())),
            format => steps.get(format as usize - 1..).ok_or(Error::Newer(format)),
        };
        if due()?.is_empty() {
            return Ok(());
        }
        let writing = self.write()?;
        // Another process may have been first.
        due()?.iter().try_for_each(|step| step(&self.db))?;
        self.db.pragma_update(None, "user_version", format_after(steps))?;
        Ok(writing.sql.commit()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADD: Step = |db| db.execute_batch("CREATE TABLE later (n INTEGER); INSERT INTO later VALUES (1)");
    const DOUBLE: Step = |db| db.execute_batch("UPDATE later SET n = n * 2");
    const FAIL: Step = |db| db.execute_batch("UPDATE nothing SET n = 0");

    #[test]
    fn steps_run_once_in_order_and_all_or_none() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::create(folder.path(), "01").unwrap();
        let migrate = |more: &[Step]| store.migrate(&[STEPS, more].concat());
        let state = || {
            let later = store.db.query_one("SELECT n FROM later", [], |row| row.get::<_, i64>(0));
            (store.format().unwrap() - FORMAT, later.ok())
        };
        assert!(migrate(&[ADD, FAIL]).is_err());
        assert_eq!(state(), (0, None));
        migrate(&[ADD, DOUBLE]).unwrap();
        migrate(&[ADD, DOUBLE]).unwrap();
        assert_eq!(state(), (2, Some(2)));
        migrate(&[ADD, DOUBLE, DOUBLE]).unwrap();
        assert_eq!(state(), (3, Some(4)));
        assert_eq!(store.verify(None).unwrap().problems, [""; 0]);
        assert!(matches!(Store::open(folder.path()), Err(Error::Newer(format)) if format == FORMAT + 3));
    }
}
