-- vary: utm_source= | _source= | source= | m_source=
SELECT regexp_replace(url, '^.*utm_source=([^&]*).*$', '\1'), count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1
    LIMIT 20;
