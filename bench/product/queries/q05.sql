-- vary: 30 min | 20 min | 40 min | 50 min
select count(*), avg(n), max(len) from (select user_id, sid, count(*) n, max(ts)-min(ts) len from (select
    user_id, ts, sum(new) over (partition by user_id order by ts) sid from (select user_id, ts, case when
    ts-lag(ts) over (partition by user_id order by ts) < interval '30 min' then 0 else 1 end as new from events
    where user_id is not null) a) b group by 1,2) c;
