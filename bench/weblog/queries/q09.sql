-- vary: КУПИТЬ | МОДА | НОВОСТИ | ЦЕНА
SELECT count(*) FROM hits WHERE title ILIKE '%КУПИТЬ%' OR replace(url, '-', ' ') LIKE '%auto news%';
