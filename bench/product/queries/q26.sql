select date_trunc('month',ts), sum(amount*rate) from events e cross join lateral (select rate from fx where
    fx.currency=e.currency and valid_from<=e.ts order by valid_from desc limit 1) r where type='purchase' group
    by 1 order by 1;
