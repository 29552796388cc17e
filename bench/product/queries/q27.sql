select r.referrer, count(*) from (select * from events where type='purchase' and ts>='2024-06-30 20:00') p left
    join lateral (select referrer from events e where e.user_id=p.user_id and e.ts<p.ts and referrer is not
    null order by ts desc limit 1) r on true group by 1 order by 1;
