select date_trunc('week',ts) w, count(*), count(distinct user_id), count(distinct session_id), sum(amount)
    filter (where type='purchase'), avg(revenue), round(100.0*count(*) filter (where
    type='purchase')/nullif(count(distinct session_id),0),2) from events group by 1 order by 1;
