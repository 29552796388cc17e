-- vary: utm_source= | source= | _source= | m_source=
select substring(url from 'utm_source=([^&]+)') src, count(*), count(distinct user_id) from events where url
    like '%utm%' group by 1 order by 1;
