SELECT watchid, url, title FROM hits WHERE referer <> '' ORDER BY url, watchid LIMIT 20;
