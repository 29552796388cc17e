-- In the session's default access method.
CREATE TABLE days AS SELECT date '2020-01-01' + n % 3650 AS d, n % 5 AS k, n AS v FROM generate_series(1, 365000) n;
CREATE TABLE stamps AS SELECT timestamp '2020-01-01' + n * interval '4 hours' AS ts, n % 5 AS k FROM generate_series(1, 18000) n;
CREATE TABLE items AS SELECT n AS id, n % 5 AS k, md5(n::text) AS code FROM generate_series(1, 40000) n;
CREATE TABLE spans AS SELECT n * 20 AS low, n * 20 + 14 AS high, n % 9 AS label FROM generate_series(1, 15000) n;
CREATE TABLE notes AS
SELECT n AS id, abs(hashint4(n) % 2000) AS owner, 'tag ' || n % 40000 AS tag, repeat(md5(n::text), 4) AS body
FROM generate_series(1, 400000) n;
ALTER TABLE notes ADD PRIMARY KEY (id);
CREATE INDEX ON days (v);
CREATE INDEX ON notes (owner);

CREATE TABLE events AS
SELECT n AS id, timestamp '2024-01-01' + n * interval '2 min' AS ts, 1 + abs(hashint4(n) % 10000) AS user_id,
    1 + abs(hashint4(-n) % 1000) AS product_id, (ARRAY['view', 'view', 'view', 'cart', 'buy'])[1 + n % 5] AS kind,
    CASE WHEN n % 10 > 0 THEN abs(hashint4(n + 7) % 50000) * 0.01 END AS amount,
    'https://shop.example.com/p/' || n % 5000 || '?cid=' || n AS url,
    jsonb_build_object('browser', (ARRAY['Chrome', 'Safari', 'Edge'])[1 + n % 3], 'request', n) AS props
FROM generate_series(1, 200000) n;
CREATE TABLE users AS
SELECT n AS id, 'user ' || md5(n::text) AS name, n % 40 AS country, date '2023-01-01' + n % 600 AS since, n / 3 AS inviter
FROM generate_series(1, 10000) n;
CREATE TABLE products AS SELECT n AS id, 'group ' || n % 25 AS category, n % 400 + 0.99 AS price FROM generate_series(1, 1000) n;
CREATE TABLE campaigns AS
SELECT n AS id, timestamp '2024-01-01' + n * interval '4 days' AS starts, timestamp '2024-01-06' + n * interval '4 days' AS ends
FROM generate_series(1, 60) n;
ALTER TABLE events ADD PRIMARY KEY (id);
ALTER TABLE users ADD PRIMARY KEY (id);
ALTER TABLE products ADD PRIMARY KEY (id);
CREATE INDEX ON events (user_id, ts);

CREATE TABLE parted (k int, n int) PARTITION BY LIST (k);
DO $$ BEGIN
    FOR k IN 1..3000 LOOP
        EXECUTE format('CREATE TABLE parted_%s PARTITION OF parted FOR VALUES IN (%1$s)', k);
        IF k % 100 = 0 THEN COMMIT; END IF;
    END LOOP;
END $$;
INSERT INTO parted SELECT 1 + n % 3000, n FROM generate_series(1, 60000) n;
