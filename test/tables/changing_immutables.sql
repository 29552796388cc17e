-- Functions that are marked IMMUTABLE, but whose answers follow a catalog or a setting.
SET strata.fallback = off;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE notes (body text, zone text, word text, feeling mood, raw bytea, day date) USING :am;
INSERT INTO notes SELECT 'running dogs', 'IST', 'x', 'sad', 'ab', '2024-02-03' FROM generate_series(1, 5000);
ANALYZE notes;
CREATE TEXT SEARCH CONFIGURATION words (COPY = simple);
CREATE VIEW answers AS
SELECT count(*) FILTER (WHERE to_tsvector('words', body) @@ 'dog'), max(timestamp '2024-06-01 12:00' AT TIME ZONE zone) AS local,
    max(quote_ident(word)) AS quoted, max(feeling::text) AS felt, max(raw::text) AS bytes, max(day::text) AS printed,
    max((length(word) / 3.0::float8)::text || word) AS third
FROM notes;
TABLE answers;
ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH english_stem;
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
TABLE answers;
SET timezone_abbreviations = 'India';
SET quote_all_identifiers = on;
SET bytea_output = escape;
SET datestyle = German;
SET extra_float_digits = -3;
TABLE answers;
\connect
SET strata.fallback = off;
TABLE answers;
