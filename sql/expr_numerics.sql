-- engines: off cpu gpu
-- Numeric and float expressions. Every digit counts, trailing zeros and the sign of a zero included.
\i test/regress/twins.sql

CREATE TABLE money AS SELECT a::numeric(12,2), b::numeric(8,4)
FROM unnest('{-9999999999.99,-2147483648.50,-10000,-2.50,-0.50,-0.01,0,0.05,0.49,1,1.50,9999.99,32767.50,123456789.45,NULL}'::numeric[]) a,
     unnest('{-9999.9999,-3,-0.0001,0,0.07,1,2.5,9999,NULL}'::numeric[]) b;
CREATE TABLE mixed AS SELECT a, b
FROM unnest('{-1000000.5,-12.345,-1.0,-0.00005,0,0.000,0.5,1,1.00,99.995,10000,99999999.9999,NULL}'::numeric[]) a,
     unnest('{-7,-0.30,0,0.001,1.0,3,10000.00,NULL}'::numeric[]) b;

SELECT compute('arithmetic of ' || source, source, $$
    a + b
    a - b
    a * b
    a * (1 - b) * 1.10
    a % b
    div(a, b)
    a / 3
    a / 2
    a / 0.5
    a / 1000.0
    a / 512
    floor(a / 300)
    ceil(a / 0.7)
    trunc(a / 7, 1)
    round(a / 8, 2)
    (a / 2)::int8
    width_bucket(a, -2.5, 10000, 7)
    a / 0.7
    100 / a
    -a
    abs(a)
    sign(a)
    round(a)
    round(a, 1)
    round(a, 6)
    round(a, -2)
    trunc(a)
    trunc(a, 1)
    trunc(a, -3)
    floor(a)
    ceil(a)
$$) FROM unnest('{money,mixed}'::text[]) source;

SELECT compute('quotients of ' || source, source, $$
    a / b
    round(a / b, 2)
    a / 1234567890
$$, may_decline => 'abs(a) > 1e13 * abs(b) OR abs(a) < 1e-8 * abs(b) OR a = -0.00005') FROM unnest('{money,mixed}'::text[]) source;

SELECT compute('casts and comparisons of ' || source, source, $$
    a::int2
    a::int4
    a::int8
    a::float4
    a::float8
    (a * b * b)::float8
    a::numeric(6,2)
    a::numeric(20,7)
    a::numeric(3,-2)
    b::numeric(2,4)
    a = b
    a < b
    a >= 0.495
    a = 1.000000000000000000000000
    a < 1e30
    a IN (1, 0.500, -12.345, 1e25)
    a NOT IN (0.0, 10000.001)
    greatest(a, b)
    least(a, b, 1.0000)
    nullif(a, b)
    coalesce(a, b, 0)
    CASE WHEN a > 0 THEN a WHEN b > 0 THEN b ELSE 0 END
$$) FROM unnest('{money,mixed}'::text[]) source;

CREATE TABLE wide AS SELECT a, b
FROM unnest('{-999999999999999999,-1,0,7,999999999999999999,NULL}'::numeric[]) a,
     unnest('{-0.999999999999999999,0,0.000000000000000001,0.5,NULL}'::numeric[]) b;
SELECT compute('past 64 bits', 'wide', $$
    a * a
    a * b
    a + b
    a * a - a
    (a * a) % 1000003
    (a * a)::float8
    (a * a)::int8
    round(a * b, 3)
    floor(a * b)
    a * a > a * b
    a * a IN (49, 999999999999999998000000000000000001)
$$, may_decline => 'abs(a) > 7 AND b <> 0');
SELECT compute('past 128 bits', 'wide', $$
    a * a * a
    a * a + b
    a / b
    b / a
    a * a / 7
    round(a, 30)
$$, may_decline => 'a <> 0 OR b <> 0');

CREATE TABLE doubles AS SELECT a, b
FROM unnest('{-Infinity,-1.7e308,-9223372036854775808,-2.5,-0.5,-5e-324,-0,0,1e-200,0.1,1.5,32767.5,2147483647.5,
              9223372036854775808,1e39,1e200,Infinity,NaN,NULL}'::float8[]) a,
     unnest('{-Infinity,-1.7e308,-0,0,1e-200,0.1,3,1e200,Infinity,NaN,NULL}'::float8[]) b;
CREATE TABLE singles AS SELECT a, b
FROM unnest('{-Infinity,-3.4e38,-2147483648,-2.5,-1e-45,-0,0,1e-30,0.1,0.5,16777216,2147483648,1e30,Infinity,NaN,NULL}'::float4[]) a,
     unnest('{-Infinity,-3.4e38,-0,0,1e-30,0.1,1,3,1e30,NaN,NULL}'::float4[]) b;

SELECT compute('arithmetic of ' || source, source, $$
    a + b
    a - b
    a * b
    a / b
    a * b + a
    a * 0.1::float8
    -a
    abs(a)
    sqrt(a)
    round(a)
    trunc(a)
    floor(a)
    ceil(a)
    a::int2
    a::int4
    a::int8
    a::float4
    a::float8
    a = b
    a <> b
    a < b
    a >= b
    a = 0.1
    a > 0.1::float4
    a <= 'NaN'
    a IN (0, 'NaN', 0.1)
    a NOT IN ('-0', 'Infinity')
    greatest(a, b)
    least(a, b)
    nullif(a, b)
$$) FROM unnest('{doubles,singles}'::text[]) source;

CREATE TABLE measures AS SELECT a FROM (
    SELECT (hashint4(n) / 2147483648.0)::float8 * 10 ^ (n % 18 - 3) FROM generate_series(1, 500) n
    UNION ALL SELECT n / 10.0::float8 FROM generate_series(-30, 120) n
    UNION ALL SELECT unnest('{-0,0.00001,0.99999999999999994,9.999995,1048576.5,1000000000000005,999999999999999.9,100000000000000.5,
                              100000000000001.5,1e-30,1e20,Infinity,NaN,NULL}'::float8[])) s(a);
SELECT compute('floats in decimal', 'measures', $$
    a::numeric
    a::float4::numeric
    round(a::numeric, 1)
    width_bucket(a, -1, 9.9, 109)
    width_bucket(a, 0, 1e15, 3)
$$, may_decline => 'abs(a) > 1.1e15 OR abs(a) BETWEEN 1e-99 AND 1e-6');
