//! A walk through a raw value that reads each byte once, however deep it lies.

use howdah_scan::{Block, WIDTH};

use crate::raw;

/// The value must be valid, so commas and colons are passed over like white space.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

/// A string with its quotes, a number or a word.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub raw: &'a [u8],
    /// Or may be.
    is_escaped: bool,
}

impl<'a> Token<'a> {
    /// Like [`text::of`](crate::text::of), but null is the word.
    #[inline(always)]
    pub fn text(self) -> std::borrow::Cow<'a, [u8]> {
        match self.raw {
            [b'"', body @ .., _] if self.is_escaped => crate::text::decode(body),
            [b'"', body @ .., _] => body.into(),
            other => other.into(),
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn new(value: &'a [u8]) -> Self {
        Self { bytes: value, at: 0 }
    }

    /// The first byte of the next value, or of the bracket that comes instead.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.bytes[self.at] {
                ..=b' ' | b',' | b':' => self.at += 1,
                first => return first,
            }
        }
    }

    /// Steps into the object or the array that [`peek`](Self::peek) has shown.
    #[inline(always)]
    pub fn enter(&mut self) {
        self.at += 1;
    }

    /// Whether the open array or object goes on. If not, this steps out of it.
    #[inline(always)]
    pub fn has_more(&mut self) -> bool {
        let has_ended = matches!(self.peek(), b']' | b'}');
        self.at += usize::from(has_ended);
        !has_ended
    }

    /// The name of the open object's next member. If there is none, this steps out of it.
    #[inline(always)]
    pub fn next_name(&mut self) -> Option<Token<'a>> {
        self.has_more().then(|| self.string())
    }

    /// Takes the scalar that [`peek`](Self::peek) has shown.
    #[inline(always)]
    pub fn scalar(&mut self) -> Token<'a> {
        let len = match self.bytes[self.at] {
            b'"' => return self.string(),
            b'f' => "false".len(),
            b'n' | b't' => "true".len(),
            _ => self.len_until(self.at, |block| {
                block.at_most(b' ') | block.is(b',') | block.is(b'}') | block.is(b']')
            }),
        };
        Token { raw: self.take(len), is_escaped: false }
    }

    /// Takes the next string if it is the first `len` bytes of `quoted`.
    #[inline(always)]
    pub(crate) fn string_if(&mut self, quoted: Block, len: usize) -> Option<Token<'a>> {
        let is_same = Block::load(self.bytes, self.at)?.equals(quoted).first_miss() >= len;
        is_same.then(|| Token { raw: self.take(len), is_escaped: true })
    }

    /// Takes all of the value that [`peek`](Self::peek) has shown.
    #[inline]
    pub fn value(&mut self) -> &'a [u8] {
        if !matches!(self.bytes[self.at], b'{' | b'[') {
            return self.scalar().raw;
        }
        self.take(raw::len(&self.bytes[self.at..]).expect("the value is valid"))
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> &'a [u8] {
        self.at += len;
        &self.bytes[self.at - len..self.at]
    }

    #[inline(always)]
    fn string(&mut self) -> Token<'a> {
        let (mut end, mut is_escaped) = (self.at + 1, false);
        loop {
            end += self.len_until(end, |block| block.is(b'"') | block.is(b'\\'));
            if self.bytes[end] == b'"' {
                return Token { raw: self.take(end + 1 - self.at), is_escaped };
            }
            (end, is_escaped) = (end + 2, true);
        }
    }

    /// After the end, the bytes count as NULs.
    #[inline(always)]
    fn len_until(&self, from: usize, ends: impl Fn(Block) -> howdah_scan::Hits) -> usize {
        let mut at = from;
        loop {
            let block =
                Block::load(self.bytes, at).unwrap_or_else(|| Block::padded(&self.bytes[at..]));
            match ends(block).bits() {
                0 => at += WIDTH,
                bits => return at + bits.trailing_zeros() as usize - from,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(cursor: &mut Cursor) -> String {
        let (first, mut items) = (cursor.peek(), Vec::new());
        if !matches!(first, b'{' | b'[') {
            return String::from_utf8_lossy(&cursor.scalar().text()).into();
        }
        cursor.enter();
        while cursor.has_more() {
            items.push(shown(cursor));
        }
        format!("({})", items.join("|"))
    }

    #[test]
    fn every_token_is_found_whatever_the_layout() {
        let json = br#"{ "a\"\\" : [-1.5e3,true , null,false,[]],"sixteen bytes or more, {":12345678901234567}"#;
        let expected =
            r#"(a"\|(-1.5e3|true|null|false|())|sixteen bytes or more, {|12345678901234567)"#;
        assert_eq!(shown(&mut Cursor::new(json)), expected);
        assert_eq!(shown(&mut Cursor::new(b"1234567890123456")), "1234567890123456");
    }
}
