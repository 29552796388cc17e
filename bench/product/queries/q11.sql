select country, string_agg(distinct device, ',' order by device), count(distinct user_id), sum(amount) from
    events group by 1 order by 1;
