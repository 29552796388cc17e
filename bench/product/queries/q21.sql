select split_part(url,'?',1) p, count(*) from events group by 1 order by 2 desc,1 limit 20;
