"""The types, and the values of each."""

from dataclasses import dataclass, field

from differential.dice import Dice


@dataclass(frozen=True)
class Type:
    """`ordinary` values meet in joins and filters. Each of `formulas` turns an integer, {0}, into a value.

    Only the first of a column's `declarations` can hold the `extreme` values.
    """

    weight: int
    declarations: list[str]
    ordinary: list[str]
    extreme: list[str] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)
    has_minimum: bool = True


TYPES = {
    "bool": Type(2, ["bool"], ["true", "false"], formulas=["{0} % 2 = 0", "{0} > 3"], has_minimum=False),
    "int": Type(
        3,
        ["int4", "int2"],
        ["-3", "-1", "0", "1", "2", "3", "5", "7", "10", "31", "100", "255", "256", "1000"],
        ["-2147483648", "-32769", "32768", "65535", "16777217", "2147483647"],
        ["{0} % 30000", "{0} % 300 * 100 - 5", "{0} % 41 - 20"],
    ),
    "bigint": Type(
        3,
        ["int8"],
        ["-2", "0", "1", "2", "7", "100", "65536", "4294967296"],
        ["-9223372036854775808", "-2147483649", "9007199254740993", "9223372036854775807"],
        ["{0}", "{0} * 4294967311 - 8", "{0} - 50"],
    ),
    "numeric": Type(
        6,
        ["numeric", "numeric(14,2)", "numeric(20,5)"],
        ["-1.5", "0", "0.00", "0.05", "0.5", "1", "1.0", "2.25", "3", "7.125", "100", "99.995"],
        [
            "-99999999.999999",
            "0.000001",
            "999999999999",
            "2147483647.5",
            "NaN",
            "1e30",
            "Infinity",
            "-Infinity",
            "9223372036854775808",
            "0.33333333333333333333",
            "1e-30",
            "9" * 37,
            "1e60",
            "-" + "9" * 38,
            "0." + "123456789" * 5,
            "1e120",
        ],
        ["{0} * 0.01", "{0} - 20", "round({0} / 8.0, ({0} % 4)::int)", "{0} / 7.0"],
    ),
    "float8": Type(
        3,
        ["float8", "float4"],
        ["-2.5", "-0", "0", "0.1", "0.5", "1", "3", "100.125"],
        ["-Infinity", "-1e300", "5e-324", "2147483647.5", "1e19", "Infinity", "NaN"],
        ["{0} / 8.0 - 2", "{0} * 0.1"],
    ),
    "text": Type(
        6,
        ["text", "varchar", "char(6)"],
        [
            "",
            " ",
            "a",
            "a ",
            "A",
            "ab",
            "abc",
            "b",
            "äb",
            "日本",
            "😀",
            "5%",
            "a_c",
            "12",
            "-7",
            "dogs",
            "the",
        ],
        ["x" * 300, "a\\", "\t", "ΑΣ ß", "İı", "𐐀"],
        [
            "({0} % 99999)::text",
            "left(md5({0}::text), ({0} % 7)::int)",
            "'ä' || {0} % 9999",
            "'the ' || {0} || ' dogs 日本/abc'",
        ],
    ),
    "date": Type(
        2,
        ["date"],
        ["1999-12-31", "2000-01-01", "2000-02-29", "2023-03-31", "2024-03-10", "2024-11-03"],
        ["-infinity", "0001-12-31 BC", "1582-10-10", "2100-03-01", "294276-12-31", "infinity"],
        ["date '2023-12-01' + ({0} % 20000)::int", "date '2000-02-20' - ({0} % 900)::int"],
    ),
    "timestamp": Type(
        2,
        ["timestamp"],
        ["1999-12-31 23:59:59.999999", "2000-01-01", "2024-03-10 02:30", "2024-11-03 01:30"],
        ["-infinity", "0044-03-15 12:00 BC", "1883-11-18 12:00", "9999-12-31 23:59", "infinity"],
        ["timestamp '2024-03-09' + {0} * interval '17 min 0.25 s'"],
    ),
    "timestamptz": Type(
        2,
        ["timestamptz"],
        ["2000-01-01 00:00+0", "2024-03-10 07:00+0", "2024-11-03 05:30+0", "2024-11-03 06:30+0"],
        ["-infinity", "1883-11-18 17:00+0", "2099-12-31 23:00+0", "infinity"],
        ["timestamptz '2024-11-02 00:00+0' + {0} * interval '29 min 1.001 s'"],
    ),
    "uuid": Type(
        1,
        ["uuid"],
        [f"{digit * 8}-0000-0000-0000-00000000000{digit}" for digit in "018f"],
        formulas=["md5({0}::text)"],
        has_minimum=False,
    ),
    "bytea": Type(
        1, ["bytea"], ["", "a", "ab", "\\x00", "\\xff01"], [], ["int8send({0})"], has_minimum=False
    ),
    "interval": Type(
        1,
        ["interval"],
        ["0", "1 day", "24 hours", "1 mon", "30 days", "-90 min", "1 year -2 days 0.5 s"],
        ["178000000 years", "-2000000 days", "2562047788 hours"],
        ["{0} * interval '61 s'", "{0} % 40 * interval '1 day 1 min'"],
    ),
    "jsonb": Type(
        2,
        ["jsonb"],
        [
            *[
                "null",
                "7",
                '"a"',
                "true",
                "{}",
                "[]",
                '["a", 2, null, ["b"]]',
                '{"a": null}',
                '{"a": "12", "b": 2.5}',
            ],
            *[
                '{"a": {"b": "äb", "0": false}, "bb": [1, "a"]}',
                '{"a": 7, "b": "a", "": true}',
                '[{"a": -3}, 7]',
            ],
        ],
        ['{"a": 1e40, "b": 0.12345678901234567890}', '{"a": 2147483648, "b": " 1"}'],
        [
            "jsonb_build_object('a', {0}, 'b', 'ä' || {0} % 5)",
            "jsonb_build_object('a', jsonb_build_object('b', {0} % 9 + 0.25), 'bb', jsonb_build_array({0}, 'a'))",
        ],
        has_minimum=False,
    ),
    "_text": Type(
        1,
        ["text[]"],
        ["{}", "{a}", "{a,b}", '{"",äb,a}', "{NULL}", "{b,NULL,日本}", "[0:1]={a,12}", "[-3:-3]={b}"],
        ["{{a,b},{NULL,abc}}", "[2147483645:2147483646]={a,b}"],
        ["ARRAY['a', ({0} % 999)::text]", "string_to_array(md5({0}::text), 'a', '')"],
    ),
    "_int4": Type(
        1,
        ["int[]"],
        ["{}", "{1}", "{1,2,3}", "{NULL,7}", "[0:2]={3,NULL,-1}"],
        ["{{1,2},{3,NULL}}", "{-2147483648,2147483647}"],
        ["ARRAY[{0} % 5, {0} % 1000]"],
    ),
    "inet": Type(
        1,
        ["inet"],
        [
            "10.0.0.1",
            "10.0.0.0/8",
            "10.0.0.1/8",
            "10.0.1.0/23",
            "192.168.0.1",
            "::1",
            "2001:db8::/33",
            "0.0.0.0/0",
        ],
        formulas=["inet '10.0.0.0' + {0} % 70000"],
    ),
    # These two are in catalog.py.
    "mood": Type(1, ["mood"], ["sad", "calm", "glad", "wild"]),
    "zone": Type(1, ["zone"], ["UTC", "IST", "EST", "CST", "Asia/Kathmandu"], has_minimum=False),
}


def some_type(dice: Dice) -> str:
    return dice.weighted({name: type_.weight for name, type_ in TYPES.items()})


def some_value(dice: Dice, type_: str, extreme_share: float = 0) -> str:
    values = TYPES[type_]
    is_extreme = values.extreme and dice.chance(extreme_share)
    return f"'{dice.choice(values.extreme if is_extreme else values.ordinary)}'"
