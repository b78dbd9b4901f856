CREATE TABLE records (
    space TEXT NOT NULL,
    key TEXT NOT NULL,
    version INTEGER NOT NULL,
    expires REAL,
    value BLOB NOT NULL,
    UNIQUE (space, key)
);
CREATE INDEX records_expiring ON records (expires) WHERE expires IS NOT NULL;
