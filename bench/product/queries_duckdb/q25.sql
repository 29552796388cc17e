select count(*), count(distinct ip) from events where split_part(ip, '.', 1)::int * 16 + split_part(ip, '.',
    2)::int // 16 = 160 + split_part('10.16.0.0', '.', 2)::int // 16;
