-- vary: %view | %cart | %out | %up
select type::text, count(*) from events where type::text like '%view' group by 1 order by 1;
