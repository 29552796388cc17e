-- vary: || '/' || | || ':' || | || '+' || | || '=' ||
SELECT lower(split_part(title, ' ', 1)) || '/' || split_part(url, '/', 4), count(*) FROM hits GROUP BY 1 ORDER
    BY 2 DESC, 1 LIMIT 20;
