CREATE TABLE index_marks (mark text COLLATE "C" PRIMARY KEY, cold integer NOT NULL);
CREATE TABLE damaged (handle text COLLATE "C" NOT NULL, digest bytea NOT NULL, PRIMARY KEY (handle, digest));
