SELECT regionid, min(url), max(title) FROM hits GROUP BY 1 ORDER BY 1 LIMIT 20;
