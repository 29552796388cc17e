select count(*), sum(amount) from (select *, row_number() over (partition by event_uuid order by ts desc) rn
    from events) x where rn=1;
