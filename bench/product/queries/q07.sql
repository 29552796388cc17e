select device, percentile_cont(0.5) within group (order by duration), percentile_cont(0.95) within group
    (order by duration), percentile_disc(0.99) within group (order by duration) from events group by 1 order
    by 1;
