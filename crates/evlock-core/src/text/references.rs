//! XML's character references.

use std::borrow::Cow;

/// `&#x0010ffff;` and a little more.
const LONGEST: usize = 16;

/// The character that the reference at the start of `text` stands for, and the reference's length.
pub fn xml_reference(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(LONGEST).position(|byte| byte == b';')?;
    let c = match text[..end].strip_prefix('&')? {
        "lt" => '<',
        "gt" => '>',
        "amp" => '&',
        "quot" => '"',
        "apos" => '\'',
        name => {
            let digits = name.strip_prefix('#')?;
            let number = digits.strip_prefix('x').map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16));
            char::from_u32(number.ok()?)?
        }
    };
    Some((c, end + 1))
}

/// An `&` that begins no reference stays as it is.
pub fn xml_unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(at) = rest.find('&') {
        let (c, length) = xml_reference(&rest[at..]).unwrap_or(('&', 1));
        plain.push_str(&rest[..at]);
        plain.push(c);
        rest = &rest[at + length..];
    }
    (plain + rest).into()
}

#[test]
fn a_reference_is_undone_once() {
    assert_eq!(xml_unescaped("&#x70;s&#39; &amp;lt; &lt;é&é; a&&b &#xd800;"), "ps' &lt; <é&é; a&&b &#xd800;");
}
