use proptest::prelude::*;

use super::*;

fn search(bytes: impl Into<Vec<u8>>, quote: &str) -> Found {
    let evidence = Evidence::loose("log", bytes);
    find(&evidence, evidence.whole(), quote, Spacing::Prose).unwrap()
}

fn at(range: Range<u64>) -> Vec<Range<u64>> {
    vec![range]
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn tells_the_kinds_of_match_apart() {
    assert_eq!(search("a HTTP/1.1 200 OK", "200 OK"), Found::Exact(at(11..17)));
    assert_eq!(search("aaa", "aa"), Found::Exact(vec![0..2, 1..3]));
    assert_eq!(search("x one\r\n\ttwo y", "one two"), Found::Normalised(at(2..11)));
    assert_eq!(search("is \x1b[1;31mopen\x1b[0m now", "is open"), Found::Normalised(at(0..14)));
    assert_eq!(search("“it’s” – so", "\"it's\" - so"), Found::Normalised(at(0..19)));
    assert_eq!(search("un cafe\u{301} noir", "café"), Found::Normalised(at(3..9)));
    assert_eq!(search("한글", "\u{1112}\u{1161}\u{11ab}"), Found::Normalised(at(0..3)));
    assert_eq!(search(*b"un caf\xe9 noir", "café"), Found::Normalised(at(3..7)));
    assert_eq!(search(utf16("\u{feff}a 𝄞 b"), "𝄞 b"), Found::Normalised(at(6..14)));
    assert_eq!(search("user is, user is not admin", "user is ... admin"), Found::Elided(vec![9..16, 21..26]));
}

#[test]
fn nothing_is_fuzzy() {
    for (text, quote) in [
        ("HTTP/1.1 403", "HTTP/1.1 200"),
        ("Access Denied", "access denied"),
        ("one  cafe\u{301}", "one cafe"),
        ("no table", "notable"),
        ("first second", "second ... first"),
        ("x² ok", "x2 ok"),
        ("anything", " … "),
        ("anything at all", " "),
    ] {
        assert_eq!(search(text, quote), Found::Absent, "{quote:?} in {text:?}");
    }
}

#[test]
fn code_may_be_spaced_differently_but_words_stay_apart() {
    let evidence = Evidence::loose("a.js", "run(\n  a + b\n); new X");
    let found = |quote| find(&evidence, evidence.whole(), quote, Spacing::Code).unwrap();
    assert_eq!(found("run(a+b)"), Found::Normalised(at(0..14)));
    assert_eq!(found("newX"), Found::Absent);
}

#[test]
fn offers_the_nearest_text() {
    let evidence = Evidence::loose("log", "GET /\nthe server answered 403 to the export\nbye");
    let hint = |quote| nearest(&evidence, quote, Spacing::Prose).unwrap();
    assert_eq!(hint("the server answered 200 to the export"), Some(6..43));
    assert_eq!(hint("completely unrelated words"), None);
}

proptest! {
    #![proptest_config(crate::text::seeded(64))]

    /// The padding puts the quote on or near the seam between two pieces or two windows.
    #[test]
    fn a_disguised_quote_is_pinned_to_its_bytes(
        words in prop::collection::vec("[a-zé한0-9]{1,6}", 2..6),
        gap in prop::sample::select(vec!["\r\n", "  ", "\t", " \x1b[0m", "\u{a0}"]),
        seam in prop::sample::select(vec![40usize, 16 << 10, 256 << 10]),
        before in 0usize..20,
        wide: bool,
    ) {
        use unicode_normalization::UnicodeNormalization;
        let encode = |text: &str| if wide { utf16(text) } else { text.into() };
        let padding = encode(&format!("\u{feff}{}", "#".repeat(seam / encode("#").len() - before)));
        let stored = encode(&words.join(gap).nfd().collect::<String>());
        let bytes = [padding.as_slice(), &stored, &encode(" ##")].concat();
        let span = padding.len() as u64..(padding.len() + stored.len()) as u64;
        prop_assert_eq!(search(bytes.clone(), &words.join(" ")), Found::Normalised(at(span)));
        prop_assert_eq!(search(bytes, &words.join(" X")), Found::Absent);
    }

    #[test]
    fn any_bytes_give_spans_inside_the_evidence(bytes: Vec<u8>, quote in "[ -#a\u{301}…]{0,6}") {
        let evidence = Evidence::loose("log", bytes);
        let mut spans = Vec::from_iter(nearest(&evidence, &quote, Spacing::Code)?);
        if let Found::Exact(found) | Found::Normalised(found) | Found::Elided(found) =
            find(&evidence, evidence.whole(), &quote, Spacing::Prose)?
        {
            spans.extend(found);
        }
        prop_assert!(spans.iter().all(|span| span.start < span.end && span.end <= evidence.size()));
    }
}

#[test]
fn a_quote_is_found_as_a_reader_sees_it() {
    let found = |name, text: &str, quote| {
        let evidence = Evidence::loose(name, text);
        match find(&evidence, evidence.whole(), quote, Spacing::Prose).unwrap() {
            Found::Normalised(places) => Some(evidence.text(places[0].clone()).unwrap()),
            _ => None,
        }
    };
    assert_eq!(
        found("a.txt", "an o\u{fb03}cial certi\u{ad}\nfied copy", "official certified").unwrap(),
        "o\u{fb03}cial certi\u{ad}\nfied"
    );
    assert_eq!(
        found("a.md", "> see **the**\n> [`key`](k) list", "the key list").unwrap(),
        "the**\n> [`key`](k) list"
    );
    for (name, text, quote) in
        [("a.txt", "2*3*4", "234"), ("a.md", "is ~~not~~ safe", "is not safe"), ("a.txt", "10\u{b2}", "102")]
    {
        assert_eq!(found(name, text, quote), None, "{text}");
    }
}
