\echo Use "ALTER EXTENSION strata UPDATE TO '1.1'" to load this file. \quit

-- Version 1.0 left the labels of strata.set_encoding and strata.decompose on tables that became heaps.
DELETE FROM pg_catalog.pg_seclabel label
WHERE label.provider = 'strata' AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_class class
    JOIN pg_catalog.pg_am method ON method.oid = class.relam
    WHERE class.oid = label.objoid AND method.amhandler::oid = 'strata.handler'::regproc::oid);

CREATE FUNCTION strata.set_order(relation regclass, columns text[]) RETURNS void
    AS 'MODULE_PATHNAME', 'strata_set_order' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION strata.set_order IS 'declares the order that a table''s segments should have; NULL undoes it';

CREATE PROCEDURE strata.reorganize(relation regclass) AS 'MODULE_PATHNAME', 'strata_reorganize' LANGUAGE c;
COMMENT ON PROCEDURE strata.reorganize IS 'brings a table into its order and erases its dead rows, a step a transaction';

CREATE FUNCTION strata.describe_table(
    relation regclass, OUT sealed_rows bigint, OUT tail_rows bigint, OUT dead_rows bigint, OUT segments bigint,
    OUT bytes bigint, OUT order_columns text[], OUT order_overlap float8) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'strata_describe_table' LANGUAGE c STRICT VOLATILE PARALLEL RESTRICTED ROWS 1;
COMMENT ON FUNCTION strata.describe_table IS 'one table''s row of strata.tables';

CREATE VIEW strata.tables AS
SELECT class.oid::regclass AS table_name, described.*
FROM pg_catalog.pg_class class
JOIN pg_catalog.pg_am method ON method.oid = class.relam AND method.amname = 'strata'
CROSS JOIN LATERAL strata.describe_table(class.oid) described;
COMMENT ON VIEW strata.tables IS 'how many rows of each strata table are sealed, fresh and dead, and how well its order holds';
GRANT SELECT ON strata.tables TO PUBLIC;

CREATE FUNCTION strata.fallbacks(
    OUT userid oid, OUT dbid oid, OUT queryid bigint, OUT phase text, OUT reason text, OUT count bigint,
    OUT last_time timestamptz) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'strata_fallbacks' LANGUAGE c VOLATILE PARALLEL RESTRICTED ROWS 100;
COMMENT ON FUNCTION strata.fallbacks IS 'the rows of the view of the same name';

CREATE VIEW strata.fallbacks AS SELECT * FROM strata.fallbacks();
COMMENT ON VIEW strata.fallbacks IS 'which statements PostgreSQL ran in the engine''s place, and why';
GRANT SELECT ON strata.fallbacks TO PUBLIC;

-- Data in and out. The functions check for pg_read_server_files and pg_write_server_files themselves.

CREATE FUNCTION strata.import(relation text, path text, options text DEFAULT '') RETURNS bigint
    AS 'MODULE_PATHNAME', 'strata_import' LANGUAGE c STRICT VOLATILE;
COMMENT ON FUNCTION strata.import IS 'loads Parquet, Arrow or CSV files into a table, and returns the rows';

CREATE FUNCTION strata.export(query text, path text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'strata_export' LANGUAGE c STRICT VOLATILE;
COMMENT ON FUNCTION strata.export IS 'writes a query''s rows to a Parquet or Arrow file, and returns their number';

CREATE PROCEDURE strata.convert(relation regclass, method text DEFAULT 'strata', workers integer DEFAULT NULL)
    AS 'MODULE_PATHNAME', 'strata_convert' LANGUAGE c;
COMMENT ON PROCEDURE strata.convert IS 'converts a table, or each partition of one, to strata or back to heap';
