-- vary: browser | ab | campaign
select props->>'browser' b, count(*), avg((props->>'load_ms')::int) from events group by 1 order by 1;
