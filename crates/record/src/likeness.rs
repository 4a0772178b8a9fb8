//! Whether one name is a slip for another. This fails runs, so it is stricter than the
//! suggestions of [`columns::closest`](crate::columns::closest).

/// The letters and digits of a name, without its case or an XML prefix.
fn essence(name: &str) -> Vec<char> {
    let local = name.rsplit(':').next().unwrap_or(name);
    local.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Equal but for case, punctuation, or a typing error: one from three letters, and two from six.
pub fn is_close(one: &str, other: &str) -> bool {
    if one == other {
        return true;
    } else if one.len().max(other.len()) > 200 {
        return false;
    }
    let (one, other) = (essence(one), essence(other));
    let digits = |name: &[char]| String::from_iter(name.iter().filter(|c| c.is_numeric()));
    let letters = |name: &[char]| name.iter().filter(|c| !c.is_numeric()).count();
    let allowed = (letters(&one).min(letters(&other)) / 3).min(2);
    // `line1` and `line2` are two things.
    !one.is_empty()
        && one.len().abs_diff(other.len()) <= allowed
        && digits(&one) == digits(&other)
        && strsim::generic_damerau_levenshtein(&one, &other) <= allowed
}

/// A bit for each letter in a name, by which most names that are not close are turned away fast.
#[derive(Clone, Copy)]
pub struct Letters(u32);

impl Letters {
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        let add = |bits, &byte: &u8| match byte {
            b':' => 0,
            _ => bits | u32::from(byte.is_ascii_alphabetic()) << (byte & 31),
        };
        Self(name.iter().fold(0, add))
    }

    #[inline]
    pub fn may_be_close(self, other: Self) -> bool {
        (self.0 & !other.0).count_ones() <= 2 && (other.0 & !self.0).count_ones() <= 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_close() {
        for (one, other) in [
            ("nmae", "name"),
            ("id", "@ID"),
            ("user_id", "userId"),
            ("title", "dc:title"),
            ("adres", "adress"),
            ("descriptoin_", "desciption"),
        ] {
            assert!(is_close(one, other), "{one}");
            assert!(Letters::of(one.as_bytes()).may_be_close(Letters::of(other.as_bytes())));
        }
    }

    #[test]
    fn other_words_are_not() {
        for (one, other) in
            [("a", "b"), ("id", "ip"), ("amount", "count"), ("line1", "line2"), ("k10", "z10")]
        {
            assert!(!is_close(one, other), "{one}");
        }
    }
}
