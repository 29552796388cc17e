-- Product analytics: events in monthly partitions, which take default_table_access_method, and heap dimensions.
CREATE TYPE event_type AS ENUM (
    'page_view', 'search', 'product_view', 'add_to_cart', 'checkout', 'purchase', 'refund', 'signup');

CREATE TABLE users (user_id bigint PRIMARY KEY, email text, plan text, signed_up timestamptz) USING heap;
CREATE TABLE products (product_id int PRIMARY KEY, name text, category text, price numeric) USING heap;
CREATE TABLE fx (currency text, valid_from timestamptz, rate numeric, PRIMARY KEY (currency, valid_from)) USING heap;

CREATE TABLE events (
    event_id bigint NOT NULL,
    ts timestamptz NOT NULL,
    event_uuid uuid,
    user_id bigint,
    session_id uuid,
    type event_type,
    url text,
    referrer text,
    device text,
    country text,
    props jsonb,
    tags text[],
    ip inet,
    product_id int,
    qty int,
    currency char(3),
    amount numeric(20, 4),
    revenue numeric,
    duration float8,
    is_bot bool
) PARTITION BY RANGE (ts);

CREATE TABLE events_202401 PARTITION OF events FOR VALUES FROM ('2024-01-01 UTC') TO ('2024-02-01 UTC');
CREATE TABLE events_202402 PARTITION OF events FOR VALUES FROM ('2024-02-01 UTC') TO ('2024-03-01 UTC');
CREATE TABLE events_202403 PARTITION OF events FOR VALUES FROM ('2024-03-01 UTC') TO ('2024-04-01 UTC');
CREATE TABLE events_202404 PARTITION OF events FOR VALUES FROM ('2024-04-01 UTC') TO ('2024-05-01 UTC');
CREATE TABLE events_202405 PARTITION OF events FOR VALUES FROM ('2024-05-01 UTC') TO ('2024-06-01 UTC');
CREATE TABLE events_202406 PARTITION OF events FOR VALUES FROM ('2024-06-01 UTC') TO ('2024-07-01 UTC');
