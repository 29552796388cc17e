select count(*), count(*) filter (where v), count(*) filter (where v and c), count(*) filter (where v and c
    and p) from (select session_id, bool_or(type='product_view') v, bool_or(type='add_to_cart') c,
    bool_or(type='purchase') p from events group by 1) x;
