select country, device, grouping(country,device), count(*), count(distinct user_id), sum(revenue),
    stddev(duration) from events group by rollup(1,2) order by 1,2;
