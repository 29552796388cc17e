select date_trunc('day',ts) d, count(distinct user_id) from events where not is_bot group by 1 order by 1;
