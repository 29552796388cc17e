select country, min(url), max(url), count(*) from events group by 1 order by 1;
