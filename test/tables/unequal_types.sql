-- Types without equality, or without an order, wherever the planner might group, sort or join by them unasked.
CREATE TABLE things USING :am AS
SELECT n AS id, n % 7 AS k, json_build_object('a', n % 5) AS json, point(n % 3, 1) AS point, box(point(0, 0), point(n % 4, 1)) AS box,
    (n % 6)::text::xid AS xid, ARRAY[to_json(n % 3)] AS list
FROM generate_series(1, 1500) n;
CREATE TABLE names USING :am AS SELECT n AS id, n % 7 AS k, CASE n % 2 WHEN 0 THEN 'a' ELSE 'b' END AS name FROM generate_series(1, 20) n;
ANALYZE;
SELECT count(*) FROM things, names WHERE json ->> name IS NULL;
SELECT replace(shape, '@', value) FROM unnest('{t.json, t.point, t.box, t.xid, t.list}'::text[]) value, unnest(ARRAY[
    'SELECT count(*), sum(t.id) FROM things t, names n WHERE length(concat(@, name)) % 2 = n.k',
    'SELECT name, count(t.id) FROM names n LEFT JOIN things t ON length(@::text) = n.id GROUP BY 1 ORDER BY 1',
    'SELECT @::text, sum(t.id) FROM things t JOIN names USING (k) GROUP BY 1 ORDER BY 1',
    'SELECT count(*) FROM things t WHERE EXISTS (SELECT FROM names n WHERE length(concat(@, name)) > n.id + 8)',
    'SELECT sum((SELECT count(*) FROM names n WHERE length(concat(@, name)) > n.id)) FROM things t',
    'SELECT sum(n.id) FROM things t, LATERAL (SELECT id FROM names WHERE id < length(concat(@, name)) ORDER BY id DESC LIMIT 1) n',
    'SELECT k, count(@), (array_agg(@::text ORDER BY id))[2] FROM things t GROUP BY k ORDER BY k',
    'SELECT count(DISTINCT (k, @)) FROM things t WHERE id < 2',
    'SELECT lag(@) OVER (PARTITION BY k ORDER BY id), count(@) OVER () FROM things t ORDER BY id DESC LIMIT 2',
    'SELECT DISTINCT ON (k) k, @ FROM things t ORDER BY k, id',
    'SELECT @ FROM things t FULL JOIN names USING (id) ORDER BY id LIMIT 2']) shape \gexec
