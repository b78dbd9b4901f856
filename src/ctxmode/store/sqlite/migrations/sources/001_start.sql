CREATE TABLE blobs (digest BLOB NOT NULL UNIQUE, shelf TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    handle TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    original BLOB NOT NULL,  -- digest of the bytes as captured
    shown BLOB,              -- digest of the decoded and masked bytes, where they differ
    size INTEGER NOT NULL,
    captured REAL NOT NULL,
    touched REAL NOT NULL,
    keep INTEGER NOT NULL,
    about BLOB NOT NULL
);
CREATE INDEX sources_by_origin ON sources (origin);
CREATE INDEX sources_by_original ON sources (original);
CREATE INDEX sources_by_shown ON sources (shown) WHERE shown IS NOT NULL;
CREATE INDEX sources_expiring ON sources (captured, size) WHERE keep = 0;

-- What is searchable. The index follows `entry`, which only grows, and empties `dropped`.
CREATE TABLE listed (
    entry INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    handle TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL,
    cold INTEGER NOT NULL
);
CREATE INDEX listed_by_age ON listed (cold, entry);
CREATE TABLE dropped (entry INTEGER PRIMARY KEY, cold INTEGER NOT NULL);

CREATE TABLE expired (handle TEXT PRIMARY KEY, about BLOB NOT NULL, at REAL NOT NULL);
