-- The same tables in DuckDB's types. Addresses are text, since its inet needs an extension.
CREATE TYPE event_type AS ENUM (
    'page_view', 'search', 'product_view', 'add_to_cart', 'checkout', 'purchase', 'refund', 'signup');
CREATE TABLE users (user_id bigint, email text, plan text, signed_up timestamptz);
CREATE TABLE products (product_id int, name text, category text, price numeric(18, 2));
CREATE TABLE fx (currency text, valid_from timestamptz, rate numeric(18, 6));
CREATE TABLE events (
    event_id bigint NOT NULL, ts timestamptz NOT NULL, event_uuid uuid, user_id bigint, session_id uuid, type event_type,
    url text, referrer text, device text, country text, props json, tags text[], ip text, product_id int, qty int,
    currency text, amount numeric(18, 4), revenue numeric(18, 2), duration float8, is_bot bool
);
