select country, sum(revenue), avg(revenue), sum(revenue/qty), round(avg(amount/qty),2) from events where
    type='purchase' group by 1 order by 1;
