-- Aggregates that share a transition state, in every order, where PostgreSQL finishes what the engine has begun.
SET strata.fallback = off;
CREATE TABLE sales (country text, device text, amount numeric(20, 4), big bigint, small int, ratio float8) USING :am;
INSERT INTO sales SELECT (ARRAY['DE', 'US'])[1 + n % 2], (ARRAY['mobile', 'desktop', 'tablet'])[1 + n % 3],
    nullif(n % 11, 3) * 0.25, nullif(n % 7, 2), n % 5, n % 4 FROM generate_series(1, 6000) n;
INSERT INTO sales VALUES ('FR', 'watch');
ANALYZE sales;
SELECT country || '/' || device, sum(amount), avg(amount) FROM sales GROUP BY 1 ORDER BY 1;
SELECT country || '/' || device, avg(amount), sum(amount), count(amount) FROM sales GROUP BY 1 ORDER BY 1;
SELECT concat(country, '/', device), sum(big), sum(amount), avg(big), sum(small), avg(small), sum(ratio), avg(ratio)
FROM sales GROUP BY 1 ORDER BY 1;
SELECT country || '/' || device, sum(amount) FROM sales GROUP BY 1 HAVING avg(amount) < 1.3 ORDER BY 1;
SELECT country || '/' || device, sum(big) FROM sales GROUP BY 1 ORDER BY avg(big), 1;
SELECT left(country || device, 1), sum(big) FILTER (WHERE small > 1), avg(big), avg(big) FILTER (WHERE small > 1), sum(big),
    every(small > 0), bool_and(small > 0) FROM sales GROUP BY 1 ORDER BY 1;
-- PostgreSQL asks the grouping for the columns inside its keys too, where it computes an output later.
CREATE FUNCTION costly(x bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN x; END';
SELECT costly(small + big) * 2, sum(sum(amount)) OVER () FROM sales GROUP BY costly(small + big) ORDER BY 1;
SELECT costly(small + big) * 2, count(*) FROM sales GROUP BY costly(small + big) ORDER BY 2, sum(small), sum(big) LIMIT 3;
SELECT costly(small + big) * 2, rank() OVER (ORDER BY count(*)) FROM sales WHERE costly(small + big) = 4
GROUP BY costly(small + big), costly(length(country));
-- Dropping duplicates first must not spare a volatile subquery its calls.
CREATE SEQUENCE calls;
SELECT count(DISTINCT (SELECT nextval('calls') + 0 * small)) FROM sales WHERE small > 0;
