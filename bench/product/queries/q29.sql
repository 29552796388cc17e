-- vary: 'DE' | 'FR' | 'US' | 'JP'
select event_id, ts, url, props, tags, ip from events where country='DE' order by ts desc, event_id desc limit
    50 offset 1000;
