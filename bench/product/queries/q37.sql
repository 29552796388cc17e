select u.plan, p.category, to_char(ts,'YYYY-MM') m, sum(qty*price), count(distinct e.user_id) from events e
    join users u using(user_id) join products p using(product_id) where type='purchase' group by 1,2,3 order by
    1,2,3;
