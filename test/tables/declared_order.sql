-- A declared order, text ranges and Bloom filters change no answer.
CREATE FUNCTION set_order(relation regclass, columns text[], method text) RETURNS void LANGUAGE plpgsql AS
    $$BEGIN PERFORM strata.set_order(relation, columns) WHERE method = 'strata'; END$$;
CREATE PROCEDURE reorganize(relation regclass, method text) LANGUAGE plpgsql AS $$BEGIN
    PERFORM set_config('client_min_messages', 'warning', false);
    IF method = 'strata' THEN CALL strata.reorganize(relation); END IF;
END$$;
CREATE FUNCTION visits(first int, last int, OUT id bigint, OUT site text, OUT token uuid, OUT day date) RETURNS SETOF record
    LANGUAGE sql AS $$
    SELECT hashint8(n), CASE WHEN n % 89 > 0 THEN repeat('/long', n % 2 * 15) || chr(97 + n / 2000) || n % 40 END,
           md5(n::text)::uuid, date '2024-01-01' + n % 300 FROM generate_series(first, last) n$$;
CREATE TABLE visits (id bigint, site text, token uuid, day date) USING :am;
CREATE VIEW digest AS SELECT count(*), sum(hashtext(visits::text)) FROM visits;
CREATE VIEW lookups AS SELECT
    (SELECT count(*) FROM visits WHERE site = 'b2'),
    (SELECT count(*) FROM visits WHERE site = repeat('/long', 15) || 'c7') AS past_the_bounds,
    (SELECT count(*) FROM visits WHERE site > repeat('/long', 15) || 'b' AND site <= 'a2') AS by_bytes,
    (SELECT min(day) FROM visits WHERE id = hashint8(4444)) AS by_id,
    (SELECT min(day) FROM visits WHERE token = md5('2345')::uuid) AS by_token;
INSERT INTO visits SELECT * FROM visits(1, 1999);
INSERT INTO visits SELECT * FROM visits(2000, 3999);
TABLE lookups;

-- Rows that wait to be sorted are there for the next reader, and go with their savepoint.
SELECT set_order('visits', '{site,day}', :'am');
BEGIN;
INSERT INTO visits SELECT * FROM visits(4000, 5999);
SAVEPOINT undone;
INSERT INTO visits SELECT id, site, token, day + 1 / (day - date '2024-10-20') FROM visits(6000, 7999);
ROLLBACK TO undone;
COPY visits (id) FROM PROGRAM 'seq 1500 -1 1';
INSERT INTO visits SELECT * FROM visits(8000, 8199);
TABLE digest;
COMMIT;
CREATE FUNCTION count_visits() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RETURN (SELECT count(*) FROM visits); END$$;
INSERT INTO visits SELECT CASE WHEN n % 700 = 0 THEN count_visits() END FROM generate_series(1, 2200) n;
WITH added AS (INSERT INTO visits SELECT * FROM visits(9000, 10999) RETURNING ctid, xmin)
SELECT count(DISTINCT ctid), count(DISTINCT xmin::text) FROM added;
TABLE digest;
TABLE lookups;

-- Moved rows keep their index entries and their xmin, and fire no trigger.
CREATE UNIQUE INDEX ON visits (token);
CREATE INDEX ON visits (lower(site)) WHERE day > '2024-06-01';
INSERT INTO visits SELECT -id, site, md5(token::text)::uuid, day FROM visits WHERE token < 'c0000000000000000000000000000000';
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'fired'; END$$;
DELETE FROM visits WHERE id % 5 = 0;
CREATE TRIGGER refuse AFTER INSERT OR UPDATE OR DELETE ON visits FOR EACH ROW EXECUTE FUNCTION refuse();
CREATE TABLE inserters AS SELECT token, xmin AS inserter FROM visits;
CALL reorganize('visits', :'am');
SELECT count(*), count(*) FILTER (WHERE visits.xmin = inserter) FROM visits JOIN inserters USING (token);
INSERT INTO visits (token) SELECT max(token::text)::uuid FROM inserters;
SELECT count(*) FROM visits WHERE lower(site) = 'b2' AND day > '2024-06-01';
TABLE digest;
TABLE lookups;

-- The order outlasts its columns.
ALTER TABLE visits DISABLE TRIGGER refuse, ADD kind text DEFAULT 'old', DROP day CASCADE;
ALTER TABLE visits ALTER site TYPE varchar(200);
UPDATE visits SET kind = 'new' WHERE site < 'b';
CALL reorganize('visits', :'am');
SELECT count(*) FROM visits WHERE kind = 'old' AND site = 'b2';
VACUUM FULL visits;
TABLE digest;

-- Each partition's bounds are of its own columns, whichever others are pruned as the query starts.
CREATE TABLE parts (id int, site text, other text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (2000) USING :am;
CREATE TABLE high (other text, id int, site text) USING :am;
CREATE TABLE top (site text, other text, id int) USING :am;
ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (2000) TO (4000);
ALTER TABLE parts ATTACH PARTITION top DEFAULT;
INSERT INTO parts SELECT n, 'site ' || n % 9, 'other' FROM generate_series(0, 5999) n;
SET plan_cache_mode = force_generic_plan;
PREPARE late (int, text) AS SELECT count(*) FROM parts WHERE id >= $1 AND site = $2;
EXECUTE late (2000, 'site 4');
EXECUTE late (2000, 'none');
