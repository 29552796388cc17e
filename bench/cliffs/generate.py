"""Random queries over a shop's tables, from a grammar. <name> stands for one of its rules."""

import re
from random import Random

RULES = {
    "query": [
        "SELECT <shown> FROM events e WHERE <filter> <few>",
        "SELECT <shown> FROM events e WHERE <narrow>",
        "SELECT <shown> FROM events e <join> WHERE <filter> <few>",
        "SELECT <shown> FROM events e <join> WHERE <narrow>",
        "SELECT <aggregates> FROM events e WHERE <filter>",
        "SELECT <aggregates> FROM events e <join> WHERE <filter>",
        "SELECT <aggregates> FROM events e WHERE <filter> AND <subquery>",
        "SELECT <key>, <aggregates> FROM events e WHERE <filter> GROUP BY 1 <top>",
        "SELECT <key>, <aggregates> FROM events e <join> WHERE <filter> GROUP BY 1 <top>",
        "SELECT DISTINCT <key> FROM events e WHERE <filter> LIMIT <limit>",
        "SELECT count(*) FROM (SELECT <key> FROM events e WHERE <filter> LIMIT <limit>) s",
        "SELECT count(*) FROM (SELECT <key> FROM events e <join> LIMIT <limit>) s",
        "SELECT EXISTS (SELECT FROM events e WHERE <filter>)",
        "SELECT u.name, (<about user>) FROM users u WHERE <users>",
        "SELECT count(l.*) FROM users u, LATERAL (<about user>) l WHERE <users>",
        "SELECT count(*) FROM users u WHERE <users> AND <not> EXISTS "
        "(SELECT FROM events e WHERE e.user_id = u.id AND <filter>)",
        "SELECT e.id, <window> FROM events e WHERE <filter> LIMIT <limit>",
        "SELECT count(w) FROM (SELECT <window> AS w FROM events e WHERE <filter>) s",
        "SELECT count(*) FROM (SELECT user_id FROM events e WHERE <filter> "
        "<set> SELECT user_id FROM events e WHERE <filter>) s",
    ],
    "shown": ["e.*", "e.id, e.ts", "e.url", "e.id, e.props ->> 'browser'", "e.kind, e.amount"],
    "few": ["LIMIT <limit>", "ORDER BY <order> LIMIT <limit>"],
    "order": ["e.id", "e.id DESC", "e.ts DESC", "e.user_id, e.ts", "e.amount DESC", "e.url"],
    "top": ["ORDER BY 2 DESC LIMIT <limit>", "ORDER BY 1 LIMIT <limit>", "LIMIT <limit>"],
    "limit": ["1", "10", "100", "1000"],
    "narrow": [
        "e.id = #200000",
        "e.id IN (#200000, #200000, #200000)",
        "e.user_id = #10000",
        "e.user_id < #50",
        "e.id > 200000 - #2000",
        "e.ts BETWEEN <day> AND <day> AND e.user_id = #10000",
        "e.product_id = #1000",
    ],
    "filter": ["<narrow>", "<wide>", "<wide>", "<wide> AND <wide>", "(<narrow> OR <narrow>)", "true"],
    "wide": [
        "e.kind = 'buy'",
        "e.amount > #500",
        "e.amount IS NULL",
        "e.ts >= <day>",
        "e.id % #20 = 0",
        "e.user_id < #10000",
        "e.url LIKE '%/#500?%'",
        "e.url ~ 'cid=#99[0-9]$'",
        "e.props ->> 'browser' = 'Edge'",
        "md5(e.url) < '1'",
    ],
    "day": ["timestamp '2024-01-01' + #270 * interval '1 day'"],
    "join": [
        "JOIN users u ON u.id = e.user_id",
        "JOIN users u ON u.id = e.user_id AND <users>",
        "LEFT JOIN users u ON u.id = e.user_id AND u.since > e.ts",
        "JOIN products p ON p.id = e.product_id AND p.price < #400",
        "JOIN products p ON p.id = e.product_id JOIN users u ON u.id = e.user_id",
        "JOIN campaigns c ON e.ts BETWEEN c.starts AND c.ends AND c.id < #20",
        "JOIN users u ON (u.id = e.user_id OR u.inviter = e.user_id) AND u.id < #20",
        "JOIN events f ON f.id = e.id + 1",
        "JOIN events f ON f.user_id = e.user_id AND f.ts > e.ts "
        "AND f.ts < e.ts + interval '1 day' AND f.user_id < #500",
    ],
    "users": ["u.id = #10000", "u.id < #300", "u.country = #39", "u.name LIKE 'user a%'"],
    "subquery": [
        "e.user_id <not> IN (SELECT id FROM users u WHERE <users>)",
        "<not> EXISTS (SELECT FROM users u WHERE u.id = e.user_id AND <users>)",
        "<not> EXISTS (SELECT FROM campaigns c WHERE c.ends < e.ts)",
        "e.amount > (SELECT avg(price) FROM products)",
        "e.amount > (SELECT price FROM products p WHERE p.id = e.product_id)",
        "e.amount <= ALL (SELECT price FROM products WHERE id < #30)",
    ],
    "about user": [
        "SELECT count(*) FROM events e WHERE e.user_id = u.id",
        "SELECT max(e.ts) FROM events e WHERE e.user_id = u.id",
        "SELECT e.url FROM events e WHERE e.user_id = u.id ORDER BY e.ts DESC LIMIT 1",
        "SELECT e.amount FROM events e WHERE e.user_id = u.id AND e.ts <= <day> ORDER BY e.ts DESC LIMIT 1",
    ],
    "not": ["", "NOT"],
    "key": ["e.kind", "e.user_id", "e.product_id", "e.ts::date", "e.props ->> 'browser'", "e.url", "e.id"],
    "aggregates": [
        "count(*)",
        "sum(e.amount), avg(e.amount)",
        "max(e.id)",
        "min(e.ts), max(e.ts)",
        "count(DISTINCT e.user_id)",
        "max(e.url)",
        "percentile_disc(0.5) WITHIN GROUP (ORDER BY e.amount)",
    ],
    "window": [
        "row_number() OVER ()",
        "lag(e.ts) OVER (PARTITION BY e.user_id ORDER BY e.ts)",
        "sum(e.amount) OVER (ORDER BY e.id)",
        "rank() OVER (PARTITION BY e.kind ORDER BY e.amount)",
    ],
    "set": ["UNION", "INTERSECT", "EXCEPT"],
}


def expand(random: Random, text: str) -> str:
    """#n stands for a number from 1 to n."""
    text = re.sub(
        r"<([a-z]+(?: [a-z]+)?)>", lambda match: expand(random, random.choice(RULES[match[1]])), text
    )
    return re.sub(r"#(\d+)", lambda match: str(random.randint(1, int(match[1]))), text)


def generated_queries(count: int, seed: int) -> list[str]:
    random = Random(seed)
    return [expand(random, "<query>") for _ in range(count)]
