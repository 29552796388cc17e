SELECT split_part(url, '/', 4), split_part(next_url, '/', 4), count(*) FROM (SELECT url, lead(url) OVER
    (PARTITION BY userid ORDER BY eventtime, watchid) AS next_url FROM hits) s WHERE next_url IS NOT NULL
    GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20;
