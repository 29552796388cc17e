select nullif(regexp_extract(url, 'utm_source=([^&]+)', 1), '') src, count(*), count(distinct user_id) from
    events where url like '%utm%' group by 1 order by 1;
