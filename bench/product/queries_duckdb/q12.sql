select h, coalesce(n,0) from generate_series(timestamptz '2024-03-01',timestamptz '2024-03-31',interval '1 hour')
    g(h) left join (select date_trunc('hour',ts) h, count(*) n from events where type='signup' group by 1) e
    using(h) order by 1;
