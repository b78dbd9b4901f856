-- An index holds one of these, or else it was built from another store.
CREATE TABLE index_marks (mark TEXT PRIMARY KEY, cold INTEGER NOT NULL);
-- Sources that were set aside, each with the blob that cannot be read.
CREATE TABLE damaged (handle TEXT NOT NULL, digest BLOB NOT NULL, PRIMARY KEY (handle, digest));
