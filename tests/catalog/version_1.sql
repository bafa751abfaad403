-- A catalogue of format version 1, which every later release must open. Never edit this file.
PRAGMA page_size = 8192;
PRAGMA application_id = 1381189460;
PRAGMA user_version = 1;
CREATE TABLE state (
    id INTEGER PRIMARY KEY, revision INTEGER NOT NULL,
    model TEXT NOT NULL, nearby TEXT, fingerprints TEXT NOT NULL);
CREATE TABLE individuals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded TEXT NOT NULL, became INTEGER,
    sightings INTEGER NOT NULL DEFAULT 0, CHECK (sightings = 0 OR became IS NULL));
CREATE UNIQUE INDEX names ON individuals (folded) WHERE sightings > 0;
CREATE INDEX former_names ON individuals (folded) WHERE became IS NOT NULL;
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT NOT NULL UNIQUE, file TEXT NOT NULL,
    nearby TEXT NOT NULL, bytes INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL);
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, photo INTEGER NOT NULL, bbox TEXT,
    digest TEXT NOT NULL UNIQUE, first_digest TEXT NOT NULL, individual INTEGER,
    side TEXT, species TEXT, date TEXT, site TEXT, encounter TEXT, own_columns TEXT NOT NULL,
    UNIQUE (photo, individual));
CREATE INDEX by_first_digest ON sightings (first_digest);
CREATE INDEX by_individual ON sightings (individual);
CREATE INDEX by_individual_and_date ON sightings (individual, date);
CREATE INDEX by_site ON sightings (site);
CREATE INDEX by_encounter ON sightings (encounter);
CREATE TABLE features (
    purpose TEXT NOT NULL, fingerprint TEXT NOT NULL, digest TEXT NOT NULL, data BLOB NOT NULL,
    UNIQUE (purpose, fingerprint, digest));
CREATE TABLE thumbnails (digest TEXT NOT NULL UNIQUE, jpeg BLOB NOT NULL);
CREATE TABLE guesses (
    sighting INTEGER NOT NULL, individual INTEGER NOT NULL, probability REAL, waiting INTEGER NOT NULL,
    UNIQUE (sighting, individual));
CREATE INDEX surest ON guesses (probability DESC, sighting) WHERE waiting;
CREATE TABLE rejections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sighting INTEGER NOT NULL, individual INTEGER NOT NULL,
    UNIQUE (sighting, individual));
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, action TEXT NOT NULL, summary TEXT NOT NULL,
    undone_by INTEGER);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, decision INTEGER NOT NULL, kind TEXT NOT NULL, item INTEGER NOT NULL,
    old TEXT, new TEXT);
CREATE INDEX by_decision ON changes (decision);
CREATE INDEX by_item ON changes (kind, item, decision);
CREATE TRIGGER sighting_added AFTER INSERT ON sightings BEGIN
    UPDATE individuals SET sightings = sightings + 1 WHERE id = NEW.individual;
    UPDATE guesses SET waiting = NEW.individual IS NULL WHERE sighting = NEW.id;
END;
CREATE TRIGGER sighting_named AFTER UPDATE OF individual ON sightings BEGIN
    UPDATE individuals SET sightings = sightings - 1 WHERE id = OLD.individual;
    UPDATE individuals SET sightings = sightings + 1 WHERE id = NEW.individual;
    UPDATE guesses SET waiting = NEW.individual IS NULL WHERE sighting = NEW.id;
END;
CREATE TRIGGER sighting_removed AFTER DELETE ON sightings BEGIN
    UPDATE individuals SET sightings = sightings - 1 WHERE id = OLD.individual;
    UPDATE guesses SET waiting = 0 WHERE sighting = OLD.id;
END;

INSERT INTO state VALUES (1, 2, 'default', NULL, '{"identity": "abc"}');
INSERT INTO individuals VALUES (1, 'Ann', 'ann', 2, 0), (2, 'Tom', 'tom', NULL, 0);
INSERT INTO photos VALUES (1, 'aa', '/photos/a.jpg', 'a.jpg', 900, 60, 40),
    (2, 'bb', '/photos/b.jpg', 'b.jpg', 900, 60, 40), (3, 'cc', '/photos/c.jpg', 'c.jpg', 900, 60, 40);
INSERT INTO sightings VALUES
    (1, 1, '[5.0, 5.0, 30.0, 20.0]', 'a', 'a', 2, 'left', 'zebra', '2024-03-01T06:30:00', 'ford', 'e1', '{"age": 4}'),
    (2, 2, NULL, 'b', 'b', 2, NULL, NULL, NULL, NULL, NULL, '{}'),
    (3, 3, NULL, 'c', 'c', NULL, NULL, NULL, NULL, NULL, NULL, '{}');
INSERT INTO features VALUES ('identity', 'abc', 'a', x'01'), ('identity', 'abc', 'b', x'02'),
    ('identity', 'abc', 'c', x'03');
INSERT INTO thumbnails VALUES ('a', x'ffd8'), ('b', x'ffd8'), ('c', x'ffd8');
INSERT INTO guesses VALUES (3, 1, 0.75, 1);
INSERT INTO decisions VALUES (2, '2024-04-01T10:00:00+00:00', 'merge', 'Merged Ann into Tom.', NULL);
INSERT INTO changes VALUES (1, 2, 'sightings', 1, '{"individual": 1}', '{"individual": 2}'),
    (2, 2, 'individuals', 1, '{"became": null}', '{"became": 2}');
