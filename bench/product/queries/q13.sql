select d, count(e.event_id), sum(amount) from generate_series(timestamptz '2024-03-01','2024-03-31',interval
    '1 day') g(d) left join events e on e.ts>=d and e.ts<d+interval '1 day' group by 1 order by 1;
