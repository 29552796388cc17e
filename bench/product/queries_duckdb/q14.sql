select time_bucket(interval '15 min',ts,timestamptz '2024-01-01'), type, count(*), avg(duration) from events
    where ts>='2024-06-01' and ts<'2024-06-08' group by 1,2 order by 1,2;
