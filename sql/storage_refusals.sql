-- What a strata table refuses, because it could not do it right.
SET client_min_messages = error;
CREATE TABLE t (id int PRIMARY KEY) USING strata;
CREATE INDEX ON t USING brin (id);
CREATE TABLE plain (id int) USING heap;
CREATE INDEX ON plain USING brin (id);
ALTER TABLE plain SET ACCESS METHOD strata;
