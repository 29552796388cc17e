select tag, count(*), sum(amount) from events, unnest(tags) u(tag) group by 1 order by 1;
