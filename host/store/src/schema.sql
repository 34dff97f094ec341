-- Store format 2. Digests are 32 bytes; columns marked JSON hold the serde form of the named type.

-- `project`, and the `secret` that keys redaction placeholders and the choice of held-out tasks.
CREATE TABLE meta (key TEXT PRIMARY KEY, value ANY NOT NULL) STRICT;

CREATE TABLE log (
    seq   INTEGER PRIMARY KEY,
    hash  BLOB NOT NULL,    -- SHA-256 of `body`, which names its parent's hash
    moves INTEGER NOT NULL, -- whether it changed anything that a decision rests on
    body  TEXT NOT NULL     -- JSON Entry
) STRICT;

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */) STRICT;

CREATE TABLE blobs (
    digest  BLOB NOT NULL UNIQUE,
    pinned  INTEGER NOT NULL, -- the log refers to it; any other blob goes with its last episode
    content BLOB NOT NULL
) STRICT;

CREATE TABLE episodes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so an id always means one content
    name      TEXT NOT NULL UNIQUE,
    task      TEXT,
    digest    BLOB NOT NULL,
    label     TEXT,
    marks     TEXT,             -- JSON Marks
    calls     INTEGER NOT NULL,
    hints     INTEGER NOT NULL,
    prose     BLOB NOT NULL,    -- the blob of its messages
    workspace BLOB,             -- its final snapshot
    origin    TEXT NOT NULL,    -- the name under which it arrived
    outline   BLOB              -- its tools, each with the number of its calls
) STRICT;
CREATE INDEX episodes_by_origin ON episodes (origin, digest);

-- Apart from `episodes`, so that listing and labelling touch no content.
CREATE TABLE contents (
    id       INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE,
    checksum INTEGER NOT NULL, -- CRC-32 of the two, checked on every read; `verify` checks the SHA-256
    entries  BLOB NOT NULL,
    text     BLOB NOT NULL
) STRICT;

-- Every snapshot that an episode refers to: its final one, and those of single calls.
CREATE TABLE snapshots (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    tree    BLOB NOT NULL,
    PRIMARY KEY (episode, tree)
) STRICT, WITHOUT ROWID;

-- The episodes that Sprag recorded while they ran, and what it would have blocked in shadow mode.
CREATE TABLE recorded (
    id    INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE,
    notes TEXT NOT NULL -- JSON object: what the run needs if it resumes
) STRICT;
CREATE TABLE shadowed (
    episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    call    INTEGER NOT NULL,
    block   TEXT NOT NULL, -- JSON Block
    PRIMARY KEY (episode, call)
) STRICT, WITHOUT ROWID;

CREATE TABLE tracked (name TEXT PRIMARY KEY, path TEXT NOT NULL) STRICT;

-- The log entries that undid an edit to a tracked module, with the blob that keeps it.
CREATE TABLE put_back (seq INTEGER PRIMARY KEY, name TEXT NOT NULL, files BLOB NOT NULL) STRICT;

CREATE TABLE forgotten (origin TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE generations (
    number INTEGER PRIMARY KEY,
    body   TEXT NOT NULL -- JSON Generation
) STRICT;

-- The log entries that weighed a module, or pulled it.
CREATE TABLE proposals (
    seq       INTEGER NOT NULL,
    name      TEXT NOT NULL,
    digest    BLOB NOT NULL,
    activated INTEGER NOT NULL,
    module    TEXT NOT NULL, -- JSON Module
    PRIMARY KEY (seq, name)
) STRICT;
CREATE INDEX proposals_by_name ON proposals (name);

-- Evidence can quote an episode, so it lies outside the log, where `forget` can reach it.
CREATE TABLE cases (
    seq      INTEGER NOT NULL REFERENCES log DEFERRABLE INITIALLY DEFERRED,
    episode  TEXT NOT NULL,
    outcome  TEXT NOT NULL,
    evidence TEXT NOT NULL, -- JSON Evidence
    UNIQUE (seq, episode)
) STRICT;
