select count(*) from (select user_id f from events where user_id is not null) c left join (select user_id t
    from users) p on c.f=p.t where p.t is null;
