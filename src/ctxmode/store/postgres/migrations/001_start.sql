-- The same tables as on SQLite. Text sorts by code point there, so it is COLLATE "C" here.
CREATE TABLE blobs (digest bytea PRIMARY KEY, shelf text NOT NULL DEFAULT '', data bytea NOT NULL);
CREATE TABLE sources (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    handle text COLLATE "C" NOT NULL UNIQUE,
    origin text COLLATE "C" NOT NULL,
    original bytea NOT NULL,
    shown bytea,
    size bigint NOT NULL,
    captured double precision NOT NULL,
    touched double precision NOT NULL,
    keep integer NOT NULL,
    about bytea NOT NULL
);
CREATE INDEX sources_by_origin ON sources (origin);
CREATE INDEX sources_by_original ON sources (original);
CREATE INDEX sources_by_shown ON sources (shown) WHERE shown IS NOT NULL;
CREATE INDEX sources_expiring ON sources (captured, size) WHERE keep = 0;
CREATE TABLE listed (
    entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL UNIQUE,
    handle text COLLATE "C" NOT NULL UNIQUE,
    stamp text NOT NULL,
    cold integer NOT NULL
);
CREATE INDEX listed_by_age ON listed (cold, entry);
CREATE TABLE dropped (entry bigint PRIMARY KEY, cold integer NOT NULL);
CREATE TABLE expired (handle text COLLATE "C" PRIMARY KEY, about bytea NOT NULL, at double precision NOT NULL);

CREATE TABLE index_state (id integer PRIMARY KEY, state bytea NOT NULL);
CREATE TABLE units (id bigint PRIMARY KEY, entry bigint NOT NULL, data bytea NOT NULL);
CREATE INDEX units_by_entry ON units (entry);
CREATE TABLE segments (id bigint PRIMARY KEY, head bytea NOT NULL);
CREATE TABLE removals (segment bigint PRIMARY KEY, units bytea NOT NULL);
CREATE TABLE pages (id bigint PRIMARY KEY, data bytea NOT NULL);
CREATE TABLE vectors (id bigint PRIMARY KEY, data bytea NOT NULL);

CREATE TABLE records (
    space text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    expires double precision,
    value bytea NOT NULL,
    PRIMARY KEY (space, key)
);
CREATE INDEX records_expiring ON records (expires) WHERE expires IS NOT NULL;

-- These are compressed already, and are read fastest from the row itself.
ALTER TABLE blobs ALTER data SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
ALTER TABLE pages ALTER data SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
