"""regex() has the syntax and meaning of java.util.regex. Java 17 gave the answers here."""
import json

import pytest

# (pattern, texts in which it is found, texts in which it is not)
CASES = [
    # Escapes and quoting
    (r"^\x{41}\x42\u0043\0104\cJ\e\a$", ["ABCD\n\x1b\x07"], ["x{41}"]),
    (r"^\0400$", [" 0"], ["\u0100"]),
    (r"^\uD83D\uDE00\x{1F600}$", ["😀😀"], ["😀"]),
    (r"[\uD800-\uDFFF]|\uD83D", [], ["😀", "a"]),
    (r"^\Qa.*\E+\Q(", ["a.**("], ["ab*("]),
    (r"^[\Q^a-c]\E]$", ["^", "-", "]"], ["b"]),
    (r"^\\Q.$", ["\\Qx"], ["."]),
    (r"^\é\-\#]}$", ["é-#]}"], []),
    ("", ["", "a"], []),
    # Classes
    (r"^[\w-.]+$", ["a-b.c"], ["a,b", "é"]),
    (r"^[a-z&&[^aeiou]]+$", ["xyz"], ["xez", "&", "["]),
    (r"^[a-f&&c-z&&[^e]]$", ["c", "f"], ["b", "e", "g"]),
    (r"^[^a-c[x-z]]$", ["d", "["], ["b", "y"]),
    (r"^[^a-z&&[^b]]$", ["b", "1"], ["a"]),
    (r"^[a[^\w]]$", ["a", "-"], ["b"]),
    (r"^[]a&]$", ["]", "&"], ["b"]),
    (r"^[[:alpha:]]$", [":", "h"], ["b"]),
    (r"^[\v-\r]\v\h\H\V$", ["\x0c\u2028\xa0\n\t"], ["\n\u2028\xa0\n\t"]),
    (r"^[\s\S]\W\D$", ["\néé"], ["\n_a", "\n-1"]),
    # Lines
    (r"^a.b$", ["a\x0bb"], ["a\nb", "a\rb", "a\x85b", "a\u2028b", "a\u2029b"]),
    (r"(?s)a.b", ["a\nb", "a\rb"], ["a\r\nb"]),
    (r"(?d)a.b$", ["a\rb", "a\rb\n"], ["a\nb", "axb\r"]),
    (r"a$", ["a\r", "a\r\n", "a\u2028"], ["a\n\n", "a\x0c", "a\nb"]),
    (r"\r$", ["\r", "\r\r"], ["\r\n"]),
    (r"a\Z|b\z|\Gc", ["a\r\n", "b", "cx"], ["b\n", "xc"]),
    (r"(?m)^b$", ["a\rb\rc", "a\x85b"], ["a\x0bb"]),
    (r"(?m)^$", ["\n", "a\n\nb"], ["", "a\n", "a\r\nb"]),
    (r"(?md)^b", ["a\nb"], ["a\rb"]),
    (r"^\R\n$", ["\r\n", "\x0b\n"], ["\n"]),
    (r"^\R{2}\z", ["\n\r", "\r\n\r\n"], ["\r\n"]),
    # Letter case
    (r"(?i)ék", ["éK"], ["Ék", "é\u212a"]),
    (r"(?iu)ék", ["ÉK", "é\u212a"], ["ek"]),
    (r"(?iu)^[α-ω]+i$", ["ΣΟΦΟΣİ", "ςı"], ["ai"]),
    (r"(?i)^[^a-c]$", ["d"], ["B"]),
    (r"^(a(?i)b|c)d$", ["aBd", "Cd"], ["Abd", "cD"]),
    (r"(?i)a(?-i:b)c", ["AbC"], ["ABC"]),
    (r"(?i)\p{Lu}\p{Lower}", ["éA"], ["aé"]),
    # Words
    (r"\bt\b", ["a t", "-t-"], ["été", "_t", "t\u0301", "e\u0301t", "t٣"]),
    (r"a+\B", ["aa", "aé"], ["a"]),
    (r"(?U)^\w+\s\d\b", ["été\xa0٣"], ["été\xa0٣\u203f"]),
    (r"^\X$", ["e\u0301"], ["ee"]),
    # Properties
    (r"^\p{Alpha}\p{IsAlpha}\pL\PL\p{Punct}$", ["aéé1$"], ["ééé1$", "aéé1¿"]),
    (r"(?U)^\p{Alpha}\p{Punct}\P{Graph}$", ["é¿ "], ["é$ "]),
    (r"^\p{IsGreek}\p{sc=Latn}\p{script=han}$", ["αé中"], ["αé、"]),
    (r"^\p{InGreek}\p{blk=Latin-1 Supplement}\P{InBASIC_LATIN}$", ["α×é"], ["ἀ×é", "α×e"]),
    (r"^\p{javaLowerCase}\p{javaWhitespace}\p{gc=Nd}\p{IsLu}$", ["ª\x1c٣É"], ["a\xa01A"]),
    (r"^[\p{L}&&[^\p{Lu}]]$", ["é"], ["É", "1"]),
    # Groups and references
    (r"^(?<first>a|b)(.)\k<first>\2$", ["axax"], ["axbx"]),
    (r"^(a)\11$", ["aa1"], ["a\t"]),
    (r"^(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)\10$", ["abcdefghijj"], ["abcdefghija0"]),
    (r"a\3|b", ["b"], ["a", "a\x03"]),
    (r"(?i)^(.+) \1$", ["Né né"], ["Né nÉ"]),
    (r"(?iu)^(.+) \1$", ["Né nÉ"], ["Né ne"]),
    (r"^a{2}{3}b*+b?c$", ["aabc"], ["aaaaaac"]),
    (r"^(?>a|ab)c", ["ac"], ["abc"]),
    (r"(?<!https?://)www", ["ftp://www", "www"], ["http://www", "https://www"]),
    (r"(?<=^|(a|bc)\d{1,3})(x)\2", ["xx", "bc123xx", "a1xx"], ["a1234xx", "c1xx", "a1xa"]),
    # Comments
    ("(?x) a b # c\r d [e f] \\  g {1, 2}", ["abdf g"], ["abd  g", "a b"]),
    (r"(?x: a \Q b\E ) c", ["a b c"], ["ab c", "a bc"]),
]

INVALID = {
    "(a": "( has no )", "a)": ") has no (", "[a": "[ has no ]", "[]": "[ has no ]",
    "a**": "follows nothing", "(?i)+": "follows nothing", "(*UTF)a": "follows nothing",
    "a{": "{n}", "a{,2}": "{n}", "a{2,1}": "{n}", "[b-a]": "backwards", "a\\": "backslash",
    r"\K": r"\K means nothing", r"[\b]": r"\b means nothing", r"[a-\d]": r"\d means nothing",
    r"a\E": r"\E means nothing", r"\08": r"follows \0", r"\x4": r"follows \x",
    r"\x{110000}": r"follows \x", r"\u12": r"follows \u", r"\p{Greek}": r"\p{Greek} is unknown",
    r"\p{IsNope}": "unknown", r"\p{InNope}": "unknown", r"\p{L": "braces",
    "(?P<a>b)": "after (?", "(?#a)": "after (?", "(?<a_b>c)": "group's name",
    "(?<a>b)(?<a>c)": "two groups", r"\k<a>(?<a>b)": "no group named a",
}

UNTRANSLATED = {
    r"\N{DIGIT ONE}": r"\N{name}", r"\b{g}": r"\b{g}", "(?c)a": "the flag c",
    r"\p{javaMirrored}": "javaMirrored", "a{70000}": "above 65535", "[a&&]": "&& before",
    "(?<=a+)b": "look-behind", r"(?<=(a|bc))\1": "back reference into",
    "(" * 101 + ")" * 101: "nested", "[" * 101 + "a" + "]" * 101: "nested",
    "a" * 100001: "100000 bytes",
}


def search(pattern, texts):
    return f"g.inject({json.dumps(texts)}).unfold().is(regex({json.dumps(pattern)}))"


@pytest.mark.parametrize("ranks", [0, 3])
def test_patterns_match_what_they_do_in_java(shoal, ranks):
    shoal.ask(["g.addV()"])
    answers = shoal.ask([search(pattern, yes + no) for pattern, yes, no in CASES], ranks=ranks)
    for (pattern, yes, _), found in zip(CASES, answers):
        assert found == yes, pattern


@pytest.mark.parametrize("causes, kind", [(INVALID, "no regular expression"),
                                          (UNTRANSLATED, "cannot have")])
def test_a_refusal_names_its_cause(shoal, causes, kind):
    replies = shoal.replies([search(pattern, ["a"]) for pattern in causes])
    for cause, reply in zip(causes.values(), replies):
        message = reply["error"]["message"].split("\n")[0]
        assert kind in message and cause in message, message


def test_repeated_classes_take_long_texts(shoal):
    lengths = {r"^[\s\S]*$": 10 ** 6, r"(?s)^.*\b$": 10 ** 6, r"(?iu)^[^\W\d]+$": 10 ** 6,
               "^[a-z&&[^a]]+$": 10 ** 5}
    searches = [search(pattern, ["b" * length]) + ".count()" for pattern, length in lengths.items()]
    assert shoal.ask(searches) == [[1]] * len(lengths)
