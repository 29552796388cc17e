select * from (select category, name, sum(amount) r, rank() over (partition by category order by sum(amount)
    desc) k from events join products using(product_id) where type='purchase' group by 1,2) x where k<=3 order
    by 1,4,2;
