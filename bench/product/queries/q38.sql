select distinct referrer from events order by 1 limit 1000;
