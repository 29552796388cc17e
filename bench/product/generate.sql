-- Fills the dimensions, and defines events FIRST to LAST of TOTAL, so that sessions can share a load. The time zone must be UTC.
--   INSERT INTO events SELECT * FROM events_rows(1, 5000000, 5000000);
CREATE FUNCTION chance(n bigint, salt int) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (hashint8extended(n, salt) & 4294967295)::float8 / 4294967296;

INSERT INTO users
SELECT u, 'user' || u || '@' || (ARRAY['a', 'b', 'c', 'd'])[1 + u % 4] || '.example',
       (ARRAY['free', 'pro', 'team'])[1 + floor(chance(u, 1) ^ 3 * 3)::int],
       timestamptz '2023-07-01' + chance(u, 2) * interval '400 days'
FROM generate_series(1, 100000) u;

INSERT INTO products
SELECT p, 'Product ' || p, 'cat' || p % 25, round((chance(p, 3) * 300 + 1)::numeric, 2)
FROM generate_series(1, 5000) p;

INSERT INTO fx
SELECT c, d, round((0.5 + chance(hashtext(c || d), 4))::numeric, 6)
FROM unnest(ARRAY['USD', 'EUR', 'GBP', 'JPY']) c, generate_series(timestamptz '2023-12-31', '2024-07-02', '1 day') d;

CREATE FUNCTION events_rows(first bigint, last bigint, total bigint) RETURNS SETOF events
LANGUAGE sql STABLE PARALLEL SAFE AS $$
SELECT n, timestamptz '2024-01-01' + (n - 1)::float8 / total * interval '181 days', md5('e' || n)::uuid, CASE WHEN a >= 0.03 THEN u END,
       md5(u || '-' || n / 2000)::uuid, t,
       'https://shop.example.com/' || CASE
           WHEN t IN ('product_view', 'add_to_cart') THEN 'p/' || p || CASE WHEN b < 0.4
               THEN '?utm_source=' || (ARRAY['google', 'fb', 'mail'])[1 + n % 3] || '&cid=' || (c * 1e6)::int ELSE '' END
           WHEN t = 'search' THEN 'search?q=term' || (c * c * 20000)::int
           ELSE (ARRAY['', 'cart', 'about', 'blog/' || p % 300, 'checkout'])[1 + n % 5] END,
       CASE WHEN b >= 0.5 THEN 'https://' || (ARRAY['search', 'social', 'news', 'video'])[1 + (c * 3)::int] || '.example/' END,
       (ARRAY['desktop', 'mobile', 'tablet'])[1 + floor(c * c * 3)::int], (ARRAY['US', 'DE', 'FR', 'GB', 'IN', 'BR', 'JP', 'ES'])[1 + u % 8],
       jsonb_build_object('browser', (ARRAY['Chrome', 'Safari', 'Firefox', 'Edge'])[1 + floor(b * b * 4)::int], 'ab', (ARRAY['A', 'B'])[1 + u % 2],
                          'load_ms', (c * a * 4000)::int, 'screen', jsonb_build_object('w', (ARRAY[390, 1280, 1920])[1 + n % 3]),
                          'campaign', CASE WHEN a > 0.7 THEN 'c' || p % 40 END),
       CASE WHEN c < 0.2 THEN '{}' ELSE ARRAY['t' || n % 7, 'g' || p % 20] END, '10.0.0.0'::inet + (u * 131 + n % 3),
       CASE WHEN t IN ('product_view', 'add_to_cart', 'purchase', 'refund') THEN p END,
       CASE WHEN t IN ('add_to_cart', 'purchase') THEN 1 + (b * 4)::int END, (ARRAY['USD', 'EUR', 'GBP', 'JPY'])[1 + u % 4]::char(3),
       CASE t WHEN 'purchase' THEN round((b * 500)::numeric, 2) WHEN 'refund' THEN -round((b * 200)::numeric, 2) END::numeric(20, 4),
       CASE t WHEN 'purchase' THEN round((b * 500)::numeric, (n % 3)::int) END, CASE WHEN a > 0.1 THEN -ln(c + 1e-9) * 30 END, a > 0.98
FROM (SELECT n, chance(n, 5) AS a, chance(n, 6) AS b, chance(n, 7) AS c,
             1 + (n / 2000 * 97 + floor(chance(n, 8) ^ 2 * 300)::bigint * 331) % 100000 AS u,
             1 + floor(chance(n, 9) ^ 2 * 5000)::int AS p,
             (enum_range(NULL::event_type))[width_bucket(chance(n, 10), '{0, .4, .52, .76, .86, .92, .975, .98}'::float8[])] AS t
      FROM (SELECT generate_series(first, last) AS n) numbers OFFSET 0) chances
$$;
