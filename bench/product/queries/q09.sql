select country, count(*) filter (where device='mobile'), count(*) filter (where device='desktop'), sum(amount)
    filter (where currency='USD'), sum(case when type='refund' then amount else 0 end), count(distinct user_id)
    filter (where type='purchase'), count(distinct case when type='search' then session_id end) from events
    group by 1 order by 1;
