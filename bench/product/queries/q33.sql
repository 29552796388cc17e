select count(*) from (select event_uuid, count(*) from events where event_uuid is not null group by 1 having
    count(*)>1) x;
