-- vary: google | mail | fb
select cast(date_trunc('week', ts + interval '1 day') as date) + interval '-1 day' w, count(*) from events where
    lower(url) like '%utm_source=google%' group by 1 order by 1;
