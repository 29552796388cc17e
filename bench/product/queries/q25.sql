-- vary: 10.16.0.0 | 10.32.0.0 | 10.48.0.0 | 10.64.0.0
select count(*), count(distinct ip) from events where ip << '10.16.0.0/12';
