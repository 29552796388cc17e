-- vary: 12 | 11 | 13 | 14
SELECT substring(referer FROM position('//' IN referer) + 2 FOR 12), count(*) FROM hits GROUP BY 1 ORDER BY 2
    DESC, 1 LIMIT 20;
