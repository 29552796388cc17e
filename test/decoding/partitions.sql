-- Partitions with their own column order and access method, and rows that move between them.
CREATE TABLE events (id int PRIMARY KEY, version int, note text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF events FOR VALUES FROM (0) TO (1000);
CREATE TABLE middle (note text, gone int, version int, id int NOT NULL);
ALTER TABLE middle DROP gone;
ALTER TABLE events ATTACH PARTITION middle FOR VALUES FROM (1000) TO (2000);
CREATE TABLE high PARTITION OF events DEFAULT USING heap;
COPY events (id) FROM PROGRAM 'seq 1 2100';
UPDATE events SET note = noise(9000) WHERE id IN (1, 1001, 1002);
UPDATE events SET version = 1 WHERE id IN (1, 1001, 1002);
UPDATE events SET note = noise(9000) WHERE id = 1002;
INSERT INTO events VALUES (1002, 2, noise(9000)) ON CONFLICT (id) DO UPDATE SET note = excluded.note;
DELETE FROM events WHERE id BETWEEN 1500 AND 1510;
UPDATE events SET id = 1500 WHERE id = 1;
UPDATE events SET id = 5000 WHERE id = 1001;
UPDATE events SET id = 0 WHERE id = 5000;
TRUNCATE events;
