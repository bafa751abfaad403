"""The tables of a catalogue. A change here needs a new FORMAT_VERSION, and a way up from the old one.

Version 2 has the tables of version 1, in which a photo may now be a frame of a video. So a file of version 1
is read as it is, and takes the new number in the transaction that gives it its first frame.
"""

from resight.data.catalog_file import APPLICATION_ID, FORMAT_VERSION

# It can run twice, because two programs may start one catalogue at the same moment.
SCHEMA = f"""
PRAGMA page_size = 8192;
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

-- One row. `fingerprints` is a JSON object by purpose; `nearby` is a model folder's path from the catalogue.
CREATE TABLE IF NOT EXISTS state (
    id INTEGER PRIMARY KEY, revision INTEGER NOT NULL,
    model TEXT NOT NULL, nearby TEXT, fingerprints TEXT NOT NULL);
INSERT OR IGNORE INTO state VALUES (1, 0, 'default', NULL, '{{}}');

-- An individual exists while it has sightings. Its row stays for undo, and `became` says where a name went.
CREATE TABLE IF NOT EXISTS individuals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded TEXT NOT NULL, became INTEGER,
    sightings INTEGER NOT NULL DEFAULT 0, CHECK (sightings = 0 OR became IS NULL));
CREATE UNIQUE INDEX IF NOT EXISTS names ON individuals (folded) WHERE sightings > 0;
CREATE INDEX IF NOT EXISTS former_names ON individuals (folded) WHERE became IS NOT NULL;

-- `content` is the SHA-256 of the file, `file` its absolute path, and `nearby` its path from the catalogue.
-- Each frame of a video is a photo of its own, whose `content` ends in @ and the frame's number.
CREATE TABLE IF NOT EXISTS photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT NOT NULL UNIQUE, file TEXT NOT NULL,
    nearby TEXT NOT NULL, bytes INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL);

-- `digest` names the file's bytes, the frame and the box; `first_digest` does so for its first box.
CREATE TABLE IF NOT EXISTS sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, photo INTEGER NOT NULL, bbox TEXT,
    digest TEXT NOT NULL UNIQUE, first_digest TEXT NOT NULL, individual INTEGER,
    side TEXT, species TEXT, date TEXT, site TEXT, encounter TEXT, own_columns TEXT NOT NULL,
    UNIQUE (photo, individual));
CREATE INDEX IF NOT EXISTS by_first_digest ON sightings (first_digest);
CREATE INDEX IF NOT EXISTS by_individual ON sightings (individual);
CREATE INDEX IF NOT EXISTS by_individual_and_date ON sightings (individual, date);
CREATE INDEX IF NOT EXISTS by_site ON sightings (site);
CREATE INDEX IF NOT EXISTS by_encounter ON sightings (encounter);

-- Keyed by digest, so that they can be stored ahead of their sighting and outlive its removal.
CREATE TABLE IF NOT EXISTS features (
    purpose TEXT NOT NULL, fingerprint TEXT NOT NULL, digest TEXT NOT NULL, data BLOB NOT NULL,
    UNIQUE (purpose, fingerprint, digest));
CREATE TABLE IF NOT EXISTS thumbnails (digest TEXT NOT NULL UNIQUE, jpeg BLOB NOT NULL);

-- A machine's guesses. `waiting` says that the sighting is there and has no name.
CREATE TABLE IF NOT EXISTS guesses (
    sighting INTEGER NOT NULL, individual INTEGER NOT NULL, probability REAL, waiting INTEGER NOT NULL,
    UNIQUE (sighting, individual));
CREATE INDEX IF NOT EXISTS surest ON guesses (probability DESC, sighting) WHERE waiting;

-- A person said that the sighting is not this individual.
CREATE TABLE IF NOT EXISTS rejections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sighting INTEGER NOT NULL, individual INTEGER NOT NULL,
    UNIQUE (sighting, individual));

-- A decision's id is the revision that it made. `old` and `new` hold the changed fields as JSON, or NULL
-- where the row did not exist.
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, action TEXT NOT NULL, summary TEXT NOT NULL,
    undone_by INTEGER);
CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY, decision INTEGER NOT NULL, kind TEXT NOT NULL, item INTEGER NOT NULL,
    old TEXT, new TEXT);
CREATE INDEX IF NOT EXISTS by_decision ON changes (decision);
CREATE INDEX IF NOT EXISTS by_item ON changes (kind, item, decision);

CREATE TRIGGER IF NOT EXISTS sighting_added AFTER INSERT ON sightings BEGIN
    UPDATE individuals SET sightings = sightings + 1 WHERE id = NEW.individual;
    UPDATE guesses SET waiting = NEW.individual IS NULL WHERE sighting = NEW.id;
END;
CREATE TRIGGER IF NOT EXISTS sighting_named AFTER UPDATE OF individual ON sightings BEGIN
    UPDATE individuals SET sightings = sightings - 1 WHERE id = OLD.individual;
    UPDATE individuals SET sightings = sightings + 1 WHERE id = NEW.individual;
    UPDATE guesses SET waiting = NEW.individual IS NULL WHERE sighting = NEW.id;
END;
CREATE TRIGGER IF NOT EXISTS sighting_removed AFTER DELETE ON sightings BEGIN
    UPDATE individuals SET sightings = sightings - 1 WHERE id = OLD.individual;
    UPDATE guesses SET waiting = 0 WHERE sighting = OLD.id;
END;
COMMIT;
"""
