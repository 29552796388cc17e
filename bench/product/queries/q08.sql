select device, percentile_cont(0.5) within group (order by duration), percentile_cont(0.5) within group (order
    by amount), count(distinct user_id) from events group by 1 order by 1;
