select floor(extract(epoch from ts)/3600)*3600 as time, device as metric, avg(duration) from events where ts
    between '2024-02-01T00:00:00Z' and '2024-05-01T00:00:00Z' group by 1,2 order by 1,2;
