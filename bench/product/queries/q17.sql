select extract(dow from ts at time zone 'America/New_York'), extract(hour from ts at time zone
    'America/New_York'), count(*) from events group by 1,2 order by 1,2;
