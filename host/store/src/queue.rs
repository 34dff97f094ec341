//! The edits that wait for the operator. They are worked out from the log, so none can be lost apart from it.

use sprag_gate::Decision;

use crate::columns::Json;
use crate::{Actor, Change, Entry, Result, Store, Weighed};

impl Store {
    /// The decisions whose module is not in force and has had no answer, oldest first.
    pub fn waiting(&self) -> Result<Vec<Entry>> {
        let sql = "SELECT body FROM proposals AS one JOIN log USING (seq)
                   WHERE NOT activated AND NOT EXISTS (
                       SELECT 1 FROM proposals WHERE name = one.name AND digest = one.digest AND seq > one.seq)
                   ORDER BY seq";
        let waiting: Vec<Entry> = self.all(sql, [], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
        let Some(first) = waiting.first().map(|entry| entry.seq) else { return Ok(waiting) };
        let sql = "SELECT body FROM log WHERE seq > ? AND NOT moves AND body ->> 'action' = 'settle'";
        let settled: Vec<Entry> =
            self.all(sql, [first.cast_signed()], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
        let active = self.active()?.set;
        let mut open = Vec::new();
        for entry in waiting {
            let Some(weighed @ Weighed { module, .. }) = entry.weighed() else { continue };
            let is_settled = settled.iter().any(|later| {
                later.seq > entry.seq
                    && matches!(&later.change, Change::Settle { name, digest, .. }
                        if *name == module.name && *digest == module.digest)
            });
            let is_no_edit = active.get(&module.name).is_some_and(|it| it.digest == module.digest)
                || weighed.base == Some(module.digest);
            // Whoever tries again has given up the earlier attempt. But an edit to a tracked file was put back,
            // so the next edit does not contain it.
            let is_attempt = weighed.episode.is_none()
                && (entry.actor == Actor::Operator || weighed.decision == Decision::Rejected);
            if !(is_settled || is_no_edit || (is_attempt && self.was_tried_again(&entry, &module.name)?)) {
                open.push(entry);
            }
        }
        Ok(open)
    }

    fn was_tried_again(&self, entry: &Entry, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM proposals JOIN log USING (seq)
                   WHERE name = ? AND seq > ? AND body ->> 'actor' = ? LIMIT 1";
        Ok(self.first(sql, (name, entry.seq.cast_signed(), entry.actor.as_str()), |_| Ok(()))?.is_some())
    }

    /// The entries after `seq` that weighed a module or ended a probation, and the number of the newest entry.
    pub fn decisions_since(&self, seq: u64) -> Result<(Vec<Entry>, u64)> {
        let sql =
            "SELECT body FROM log WHERE seq > ? AND body ->> 'action' IN ('propose', 'confirm', 'withdraw')";
        self.snapshot(|| {
            let entries = self.all(sql, [seq.cast_signed()], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
            Ok((entries, self.head()?.map_or(0, |(newest, _)| newest)))
        })
    }
}
