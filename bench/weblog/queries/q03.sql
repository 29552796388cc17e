SELECT title, count(DISTINCT userid) FROM hits WHERE isrefresh = 0 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;
