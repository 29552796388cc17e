with f as (select user_id, date_trunc('week',min(ts)) c from events group by 1) select c, (extract(epoch from
    date_trunc('week',ts)-c)/604800)::int wk, count(distinct user_id) from events join f using(user_id) group
    by 1,2 order by 1,2;
