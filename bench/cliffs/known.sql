-- One query a line.
SELECT count(*) FROM days a JOIN stamps b ON a.d = b.ts AND a.k = b.k;
SELECT count(*) FROM days a JOIN stamps b ON a.d = date_trunc('day', b.ts) AND a.k = b.k;
SELECT count(*) FROM items WHERE id % 2 = 0 AND id % 3 = 0 AND k IN (SELECT k FROM days);
SELECT count(*) FROM items WHERE id <= ALL (SELECT id FROM items);
SELECT count(*) FROM items s WHERE NOT EXISTS (SELECT FROM items t WHERE t.id < s.id);
SELECT label, count(*) FROM spans s JOIN days a ON a.v BETWEEN s.low AND s.high GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM notes WHERE id % 1000 = 1 AND format('%s: %s', tag, current_setting('timezone')) LIKE '%1: U%';
SELECT sum(length(body)) FROM notes WHERE owner BETWEEN 10 AND 30;
SELECT id, length(body) FROM notes WHERE owner > 5 AND tag LIKE 'tag 1%' LIMIT 10;
SELECT count(*) FROM (SELECT k, code FROM items GROUP BY 1, 2 LIMIT 10) s;
SELECT * FROM events LIMIT 10;
SELECT * FROM events ORDER BY user_id, ts LIMIT 10000;
SELECT user_id, count(*) FILTER (WHERE props ->> 'browser' = 'Edge') FROM events GROUP BY 1 ORDER BY 1 LIMIT 2000;
SELECT max(l.url) FROM generate_series(1, 10000) u, LATERAL (SELECT url FROM events WHERE user_id = u ORDER BY ts DESC LIMIT 1) l;
EXECUTE one_partition(7);
