-- vary: Safari | Chrome | Edge | Firefox
select date_trunc('day',ts), count(*) from events where props @> '{"ab":"B","browser":"Safari"}' group by 1
    order by 1;
