select country, count(distinct (user_id, ts::date)) from events group by 1 order by 1;
